from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siud.core.articles import Document, body_of
from siud.core.text import clean
from siud.ingest.passages import MAX_ARTICLE_CHARACTERS, SENTENCE_BYTES, SHORT_BYTES, prepare

TODAY = datetime(2031, 5, 6, tzinfo=UTC)
MARCH = datetime(2031, 3, 4, tzinfo=UTC)
LONG = " ".join(
    f"Workers laid section {number} of the deck on the north side before noon." for number in range(30)
)


def cuts(text, title=None, published=MARCH):
    return prepare(Document(text, title, published=published), TODAY)[1]


def test_every_passage_says_what_and_when():
    passages = cuts(LONG, "Tervik bridge [update] nears completion")
    assert len(passages) > 3
    for passage in passages:
        assert passage.text.endswith("before noon. [Tervik bridge (update) nears completion, 4 March 2031]")
        assert body_of(passage.text) == passage.body
        assert passage.body.startswith("Workers")


def test_with_no_title_or_date_the_lead_and_the_day_of_reading_stand_in():
    first, *rest = cuts(f"Tervik is building a bridge. {LONG}", published=None)
    assert first.context == "read 6 May 2031"
    assert all(
        p.context.startswith("Tervik is building a bridge.") and p.context.endswith("2031") for p in rest
    )


def test_a_title_that_the_passage_repeats_is_left_out():
    (passage,) = cuts("The owl was found in a lighthouse.", "Owl found")
    assert passage.text == "The owl was found in a lighthouse. [4 March 2031]"


@pytest.mark.parametrize("text", ["word " * 2000, "x" * 5000, "新闻很长" * 1000, "桥梁今天开通了。" * 200])
def test_text_with_no_sentence_ends_or_spaces_is_still_cut(text):
    passages = cuts(text.strip())
    assert "".join(p.body for p in passages).replace(" ", "") == text.replace(" ", "")
    assert max(len(p.body.encode()) for p in passages) <= SENTENCE_BYTES


@given(
    st.lists(st.text('abcé A1.?"\n', max_size=90), max_size=30).map(
        lambda parts: clean("Start " + " ".join(parts))
    )
)
def test_passages_hold_the_whole_text_in_order(text):
    passages = cuts(text)
    assert "".join(" ".join(p.body for p in passages).split()) == "".join(text.split())
    assert all(len(p.body.encode()) <= SENTENCE_BYTES + 2 * SHORT_BYTES + 2 for p in passages)


@pytest.mark.parametrize(
    ("text", "reason"),
    [("…", "no text"), ("a" * (MAX_ARTICLE_CHARACTERS + 1), "longer than")],
    ids=["empty", "long"],
)
def test_what_cannot_be_learned_is_skipped_with_a_reason(text, reason):
    document, passages = prepare(Document(text), TODAY)
    assert reason in document.skip
    assert not passages
