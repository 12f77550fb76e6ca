import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siud.core.sketch import Sketch

STORY = (
    "Tervik beat Halden 3-1 on Sunday to reach the cup final, where the club will play for its first "
    "trophy in 40 years before a crowd that is expected to fill the national stadium."
)


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("beat", "defeated", True),
        ("Tervik beat", "OSLO (Reuters) - Tervik beat", True),
        (" on Sunday", "", True),
        ("is expected to fill", "should pack", True),
        ("Halden", "Corvo", False),
        ("40", "four", False),
        ("Sunday", "Monday", False),
        ("3-1", "1-3", False),
        ("3-1", "3-3", False),
        ("to reach", "but failed to reach", False),
        ("Tervik beat Halden", "Halden beat Tervik", False),
        ("is expected", "isn’t expected", False),
        ("national stadium", "national stadium's 9,000 seats", False),
    ],
)
def test_a_retelling_changes_words_but_no_fact(old, new, same):
    assert Sketch.of(STORY.replace(old, new)).retells(Sketch.of(STORY)) == same


def test_a_script_without_capitals_has_no_sketch():
    assert Sketch.of("北京今天开通了一座新的大桥，市长说它将缩短两岸居民上班的时间。") is None


@given(st.text(max_size=14))
def test_a_sketch_is_stored_whole_and_retells_itself(more):
    sketch = Sketch.of(f"{STORY} {more}".encode(errors="ignore").decode())
    assert Sketch.unpacked(sketch.packed()) == sketch
    assert sketch.retells(sketch)


def test_no_real_brief_passes_for_another(data):
    texts = {
        json.loads(line)["text"] for line in (data / "corpora/news_briefs.jsonl").read_bytes().splitlines()
    }
    sketches = [sketch for sketch in map(Sketch.of, texts) if sketch]
    assert sum(one.retells(other) for one in sketches for other in sketches) == len(sketches) > 600
