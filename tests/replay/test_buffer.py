from contextlib import contextmanager
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from siud.core.buffer import BufferEntry, Due
from siud.core.errors import ModelError
from siud.core.learning import Pair, Probe
from siud.core.progress import unheard
from siud.core.reply import Reply
from siud.core.text import fingerprint
from siud.replay.recover import recover
from siud.replay.regenerate import regenerate
from siud.replay.sample import MAX_PROBES, thinned

TEXT = "Ilsa Brandt won by 212 votes. [4 March 2031]"


class Says:
    def __init__(self, *replies):
        self.reply = lambda *_, **__: replies


def test_only_what_matches_its_fingerprint_is_replayed():
    entries = [BufferEntry(number, "Who won?", fingerprint(TEXT), 20, 3, 900) for number in range(5)]
    model = Says(
        Reply(TEXT, "Ilsa Brandt won. She is happy."),
        Reply(TEXT, "Tom Hale won."),
        Reply(TEXT.replace("212", "213"), "Ilsa Brandt won."),
        Reply(None, "Ilsa Brandt won."),
        Reply(TEXT[:20], ""),
    )
    back = regenerate(model, entries, unheard, answers=True)
    assert {passage: old.pair for passage, old in back.items()} == {
        0: Pair("Who won?", "Ilsa Brandt won."),
        1: None,
    }


def test_a_passage_is_lost_only_when_every_way_to_it_fails(tmp_path):
    knows = {("v0009", False): ["parent"], ("v0009", True): ["sampled"], ("v0005", False): ["earlier"]}

    @contextmanager
    def opened(directory):
        if directory.name == "v0003":
            raise ModelError("damaged")

        class Version:
            def reply(self, questions, _, temperature, **__):
                known = knows.get((directory.name, temperature > 0), [])
                return [Reply(q if q in known else f"{q}s", "") for q in questions]

        yield Version()

    for name in ("v0003", "v0005"):
        (tmp_path / name).mkdir()
    seen = {"parent": 9, "stored": 9, "sampled": 9, "earlier": 5, "damaged": 3, "removed": 4, "gone": 5}
    due = [
        Due(
            BufferEntry(n, way, fingerprint(way), 1, 1, 1), 1, f"v{last:04}", way if way == "stored" else None
        )
        for n, (way, last) in enumerate(seen.items())
    ]
    found = recover(due, tmp_path / "v0009", opened, 1, unheard)
    assert [found.text(n) for n in range(7)] == ["parent", "stored", "sampled", "earlier", None, None, None]
    assert found.came_back == {0}


@given(st.lists(st.integers(1, 100), min_size=1, max_size=12))
def test_the_probes_stay_bounded_and_take_in_every_stage(sizes):
    kept, random = [], Random(0)
    for stage, size in enumerate(sizes):
        new = [Probe(stage, f"{number}?", "a", "f") for number in range(size)]
        kept = thinned(kept, new, (sum(sizes[:stage]), size), random)
        assert len(set(kept)) == min(MAX_PROBES, sum(sizes[: stage + 1]))
        assert set(kept) & set(new)
