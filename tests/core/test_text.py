from hypothesis import given
from hypothesis import strategies as st

from siud.core.reply import Reply, parse_reply, recital_block
from siud.core.sentences import sentences
from siud.core.text import clean, fingerprint, normalised, one_line, printable

ANY_TEXT = st.text(st.characters())


@given(ANY_TEXT)
def test_clean_text_can_be_stored_and_printed(text):
    cleaned = clean(text)
    assert cleaned.encode().decode() == cleaned
    assert not any(ord(c) < 32 and c != "\n" for c in cleaned)


def test_terminal_escapes_are_removed():
    assert printable("\x1b[31mred\x1b[0m \x1b]0;title\x07 \x9b2J\u202e\rover") == "red ]0;title 2Jover"


def test_a_fingerprint_ignores_spacing_but_not_a_figure():
    assert fingerprint("It cost  £4m.\n") == fingerprint("It cost £4m.") != fingerprint("It cost £5m.")


def test_normalising_strips_unicode_punctuation_and_articles():
    assert normalised("The “King’s” speech—a hit!") == ["kings", "speecha", "hit"]


@given(st.text("abc .", min_size=1).filter(str.strip), st.text("abc \n<>/"))
def test_a_reply_is_read_back_as_written(recital, answer):
    assert parse_reply(recital_block(recital) + answer) == Reply(recital.strip(), answer.strip())


def test_replies_that_are_not_whole():
    assert parse_reply(recital_block(None) + "Paris.") == Reply(None, "Paris.")
    assert parse_reply("Paris.") == Reply(None, "Paris.")
    assert parse_reply("<think>\nIt went on and on") == Reply("It went on and on", "")
    assert [Reply("a", "b\nc b").cut_to(n).answer for n in (0, 2, 3)] == ["", "b\nc", "b\nc b"]
    assert parse_reply("<th") == Reply(None, "")


def test_abbreviations_do_not_end_a_sentence():
    text = "Dr. Ames of the U.S. Navy paid $3.5m. She left at 4 p.m. on Friday. Why?"
    assert sentences(text) == [
        "Dr. Ames of the U.S. Navy paid $3.5m.",
        "She left at 4 p.m. on Friday.",
        "Why?",
    ]


@given(st.text(st.sampled_from('ab A1.?!"()∯♨ȸ。…'), max_size=200).map(one_line), st.integers(1, 20))
def test_sentences_lose_nothing(text, repeats):
    paragraph = " ".join([text] * repeats).strip()
    assert "".join(sentences(paragraph)).replace(" ", "") == paragraph.replace(" ", "")


def test_a_long_list_of_citations_does_not_hang_the_splitter():
    text = f"It was shown.[{', '.join(map(str, range(10, 60)))}] and it holds."
    assert "".join(sentences(text)).replace(" ", "") == text.replace(" ", "")
