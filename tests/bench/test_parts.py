import json
from datetime import UTC, datetime
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siud.bench import paper, paper_wording
from siud.bench.corpus import read_corpus
from siud.bench.measures import gain_ratio, invented, quality, share
from siud.bench.methods import Method, method_of
from siud.bench.notebook import open_notebook
from siud.bench.retrieval import Index
from siud.core.errors import SourceError, UsageError
from siud.core.learning import Verbatim
from siud.core.reply import Reply
from siud.engine.consistency import evidence


def corpus(tmp_path, count):
    file = tmp_path / "corpus.jsonl"
    rows = (
        {
            "text": f"Story {n}.",
            "published": f"{2000 + n}-01-01",
            "questions": [{"question": f"{n}?", "answers": [n]}],
        }
        for n in range(count)
    )
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


def test_a_corpus_is_divided_and_the_rest_stays_unread(tmp_path):
    read = read_corpus([corpus(tmp_path, 20)], 5, 2, datetime(2013, 1, 1, tzinfo=UTC))
    assert [[item.questions[0].text for item in own] for own in read.sets] == [
        ["13?", "14?"],
        ["15?", "16?", "17?"],
    ]
    assert [question.text for question in read.unread] == ["18?", "19?"]
    whole = read_corpus([corpus(tmp_path, 20)], None, 1, None)
    assert (len(whole.sets[0]), len(whole.unread)) == (18, 2)


def test_a_corpus_that_cannot_be_measured_is_refused(tmp_path):
    with pytest.raises(UsageError, match="has 3 documents, too few for 4"):
        read_corpus([corpus(tmp_path, 3)], 4, 1, None)
    (file := tmp_path / "bare.jsonl").write_text('{"text": "A story."}')
    with pytest.raises(SourceError, match="no questions"):
        read_corpus([file], None, 1, None)
    file.write_text('{"text": "A story.", "questions": ["Who?"]}')
    with pytest.raises(SourceError, match="line 1: a question must be an object"):
        read_corpus([file], None, 1, None)


def test_learned_share_and_its_interval():
    closed, opened, now = ([n < right for n in range(100)] for right in (10, 60, 50))
    learned = gain_ratio(now, opened, closed)
    assert learned.value == pytest.approx(0.8)
    assert learned.interval == pytest.approx((0.68, 0.9), abs=0.03)
    assert gain_ratio(now, closed, closed) is None
    assert share(19, 30).interval == pytest.approx((0.455, 0.781), abs=1e-3)


def test_consistency_f1_is_of_the_means_as_in_the_papers_table():
    scores = [{"bertscore": 0, "answer": a, "context": c} for a, c in ((0.96, 0.39), (0.0, 1.0))]
    assert quality(scores).consistency_f1 == pytest.approx(0.568, abs=1e-3)


def test_a_recital_is_invented_unless_nine_words_in_ten_are_a_passages():
    text = "one two three four five six seven eight nine ten"
    recitals = [
        f"{text} [5 May]",
        text.replace("ten", "owl"),
        text.replace("nine ten", "snowy owl"),
        "one two",
    ]
    assert invented(recitals, [f"{text} [4 March]"]) == [False, False, True, True]


def test_retrieval_ranks_by_rare_words_and_survives_a_question_with_none():
    index = Index(["The ferry to Corvo opened.", "The bakery opened.", "An owl escaped."])
    assert index.best("Which bakery opened?", 2) == ["The bakery opened.", "The ferry to Corvo opened."]
    assert len(index.best("Who is it?", 5)) == len(index.best("Zebras?", 5)) == 3


def test_an_nli_model_is_shown_the_sentences_that_bear_on_the_claim():
    source = "Ilsa Brandt is mayor. It rained.\nThe mayor Ilsa Brandt waved. A ferry opened."
    assert evidence("Ilsa Brandt opened a ferry.", source) == "Ilsa Brandt is mayor. A ferry opened."


WORDS = st.text("abc .?", min_size=1, max_size=30).map(lambda text: f"x{text}x")


@given(WORDS, st.none() | WORDS, WORDS)
def test_the_papers_reply_is_read_back_and_has_no_answer_until_its_response(question, document, answer):
    reply = paper_wording.associated(question, document, answer)
    assert paper_wording.parse_associated(reply) == Reply(document, answer)
    for end in range(len(reply) - len(answer)):
        assert paper_wording.parse_associated(reply[:end]).answer == ""


def test_the_papers_questions_are_taken_from_a_list():
    text = "Here they are:\n1. Who won? Ilsa.\nQ2: When?\n- Who won?\nIn 2024, who lost?\n3. How"
    assert paper_wording.questions_in(text) == ["Who won?", "When?", "In 2024, who lost?"]


@pytest.mark.parametrize(
    "label", ["Question: ", "Q: ", "1. Question: ", "**Question 2:** ", "**Question**: "]
)
def test_the_papers_questions_lose_their_labels(label):
    assert paper_wording.questions_in(f"{label}Questioned by whom?") == ["Questioned by whom?"]


def test_the_papers_sources_are_drawn_equally_whatever_their_size():
    facts, pairs = paper._sources("fact+naive", [("Text.", [(f"{n}?", "Yes.") for n in range(50)])])
    assert (facts, pairs[0]) == ([Verbatim(None, "Text.")], Verbatim("0?", "Yes."))
    drawn = paper._drawn([facts, pairs], Random(0))
    assert sum(next(drawn).prompt is None for _ in range(1000)) == pytest.approx(500, abs=50)


def test_the_papers_buffer_ratio_is_the_kept_questions_over_all_that_they_stand_for():
    examples = [Verbatim(None, "Ilsa won."), Verbatim("Who won?", "Ilsa."), Verbatim("When?", "In May.")]
    assert paper._stored_ratio(["Who won?"], examples, lambda text: len(text.split())) == 2 / 8


def test_recipes_by_name():
    assert method_of("naive:replay=none,general=0") == Method(
        "naive:replay=none,general=0", "naive", 0, "none"
    )
    for wrong in ("best", "default:general=0", "fact:general=-1", "fact:replay=all", "fact:rank=2"):
        with pytest.raises(UsageError):
            method_of(wrong)


def test_a_directory_serves_one_run_and_one_process(tmp_path):
    with open_notebook(tmp_path / "run", "one") as notebook:
        assert notebook.kept("step", lambda: (1, 2)) == notebook.kept("step", pytest.fail) == [1, 2]
        for directory, design, problem in [
            ("run", "one", "another"),
            ("run", "two", "other doc"),
            ("", "one", "other files"),
        ]:
            with pytest.raises(UsageError, match=problem), open_notebook(tmp_path / directory, design):
                pass
