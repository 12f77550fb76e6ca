from random import Random

from hypothesis import given
from hypothesis import strategies as st

from siud.core.learning import BufferEntry, Pair, Probe
from siud.core.progress import unheard
from siud.core.reply import Reply
from siud.core.text import fingerprint
from siud.replay.regenerate import regenerate, with_kept_text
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
    replayed = with_kept_text(back, entries, {3: TEXT})
    assert [(old.entry.passage, old.text) for old in replayed] == [(0, TEXT), (1, TEXT), (3, TEXT)]


@given(st.lists(st.integers(1, 100), min_size=1, max_size=12))
def test_the_probes_stay_bounded_and_take_in_every_stage(sizes):
    kept, random = [], Random(0)
    for stage, size in enumerate(sizes):
        new = [Probe(stage, f"{number}?", "a", "f") for number in range(size)]
        kept = thinned(kept, new, (sum(sizes[:stage]), size), random)
        assert len(set(kept)) == min(MAX_PROBES, sum(sizes[: stage + 1]))
        assert set(kept) & set(new)
