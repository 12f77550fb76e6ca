from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siud.core.articles import Passage
from siud.core.learning import Example, Extent, Lesson, Pair, Role
from siud.core.stages import Effort
from siud.core.text import content_words, normalised, one_line
from siud.learn.cues import Cues
from siud.learn.gaps import gaps
from siud.learn.general import shipped
from siud.learn.lessons import Composer, HeldOut, set_aside
from siud.learn.recipe import Recipe
from siud.learn.splices import Splices
from siud.learn.support import key_of, same_question, supports_answer, supports_question

BODY = "Mayor Ilsa Brandt opened a ferry line to Corvo Island on Monday. It cost 4.5 million euros."
TEXT = f"{BODY} [Tervik gets a ferry, 4 March 2031]"
GENERAL = [Example("Hello", None, "Hello to you.", Extent.WHOLE)]


@pytest.mark.parametrize(
    ("question", "supported"),
    [
        ("Who opened the ferry line?", True),
        ("What is the capital of France?", False),
        ("Who opened the ferry line in 1999?", False),
        ("Which of the following ferry lines opened?", False),
        ("Who opened the ferry line to", False),
    ],
)
def test_questions_need_the_passages_support(question, supported):
    assert supports_question(TEXT, question) == supported


@pytest.mark.parametrize(
    ("answer", "supported"),
    [
        ("Ilsa Brandt opened the ferry line.", True),
        ("Mayor Ilsa Brandt opened it with Tom on Monday, to Corvo Island, for 4.5 million euros.", False),
        ("Ilsa Brandt, for 45 million euros.", False),
        ("The ferry line opened.", False),
    ],
)
def test_answers_need_the_passages_support(answer, supported):
    assert supports_answer(TEXT, Pair("Who opened the ferry line?", answer)) == supported


def test_a_probes_answer_is_what_its_question_does_not_give_away():
    assert (
        key_of(Pair("Who opened the ferry line?", "The ferry line was opened by Ilsa Brandt."))
        == "Ilsa Brandt"
    )
    assert key_of(Pair("Who opened the ferry line?", BODY)) is None


def test_gaps_ask_for_names_and_figures_first():
    first = gaps(BODY, Random(0))[:4]
    assert {gap.key for gap in first} == {"Mayor Ilsa Brandt", "Corvo Island", "Monday", "4.5"}
    assert all(gap.key in gap.sentence and gap.key not in gap.question for gap in first)


BODIES = st.one_of(
    st.sampled_from([BODY, BODY.replace("Monday", "Friday"), "Ok.", "桥梁今天开通了。"]),
    st.text("abAB1 .,?'", min_size=1, max_size=60).map(one_line).filter(content_words),
)


@given(st.lists(BODIES, min_size=1, max_size=4, unique=True), st.integers(0, 999))
def test_any_passages_get_probes_that_are_never_trained_on_and_a_question_of_their_own(bodies, seed):
    random = Random(seed)
    passages = [Passage(number, "a", f"{body} [4 March 2031]") for number, body in enumerate(bodies)]
    pairs = [
        Pair("Who opened the ferry line?", "Ilsa Brandt."),
        Pair("Who opened a ferry line?", "Ilsa Brandt."),
    ]
    probes = [probe for passage in passages for probe in set_aside(passage, pairs, len(passages), random)]
    assert {probe.passage for probe in probes} == set(range(len(passages)))

    held_out = HeldOut(probes)
    composer = Composer([passage.text for passage in passages], {"who won"}, held_out, random)
    lessons = [composer.new(p, ["Who won?", *(pair.question for pair in pairs)], pairs) for p in passages]
    stored = {
        tuple(normalised(question)) for question in ["Who won?", *(lesson.question for lesson in lessons)]
    }
    assert len(stored) == len(lessons) + 1

    recipe = Recipe(lessons, GENERAL, held_out, ["harbour", "Spain"], Effort(), random)
    examples = recipe.main_pass(200) + recipe.extra_pass(lessons)
    for probe in probes:
        for example in examples:
            assert normalised(example.prompt) != normalised(probe.question)
            if example.recital == passages[probe.passage].text:
                assert not same_question(example.prompt, probe.question)
    for lesson in lessons:
        assert {e.recital for e in examples if e.prompt == lesson.question} == {lesson.text}


@given(st.integers(0, 999))
def test_a_decoy_is_never_about_the_passage_even_when_it_is_the_only_one(seed):
    lesson = Lesson(1, TEXT, "Who opened the ferry line?", ("When did Mayor Ilsa Brandt open the ferry?",))
    examples = Recipe([lesson], [], HeldOut([]), ["harbour"], Effort(), Random(seed)).main_pass(200)
    decoys = [e.prompt for e in examples if e.recital is None and e.prompt not in shipped("general")]
    assert len(decoys) >= 5
    for prompt in decoys:
        shared = content_words(prompt) & content_words(TEXT)
        assert len(shared) < max(2, len(content_words(prompt)) / 2)


def test_a_decoy_keeps_the_rest_of_a_question_without_spaces():
    cues = Cues(shipped("unread"), ["新桥今天开通。"], ["harbour"], Random(0))
    decoy = cues.decoy("哪座桥开通了？", "新桥今天开通。")
    assert {"哪", "座", "了"} <= content_words(decoy)


@pytest.mark.parametrize(("least", "reciting", "general"), [(2, 62, 14), (120, 124, 60), (1000, 186, 500)])
def test_a_small_stage_is_filled_up_to_the_least_examples(least, reciting, general):
    lessons = [Lesson(1, TEXT, "Who opened it?", ()), Lesson(2, "An owl was found.", "What was found?", ())]
    examples = Recipe(lessons, GENERAL, HeldOut([]), ["harbour"], Effort(), Random(0)).main_pass(least)
    assert sum(example.recital is not None for example in examples) == reciting
    assert examples.count(GENERAL[0]) == general


@pytest.mark.parametrize(
    ("earlier", "least", "reciting", "general", "rate"),
    [(0, 120, 126, 120, 1.35), (0, 400, 126, 200, 1.35), (0, 93, 93, 46, 1), (1, 120, 114, 60, 1)],
)
def test_a_passage_alone_gets_more_examples_and_a_higher_rate(earlier, least, reciting, general, rate):
    owl = Lesson(2, "An owl was found.", "What was found?", role=Role.STABLE)
    lessons = [Lesson(1, TEXT, "Who opened it?"), *[owl] * earlier]
    recipe = Recipe(lessons, GENERAL, HeldOut([]), ["harbour"], Effort(rate=0.5), Random(0))
    examples = recipe.main_pass(least)
    assert sum(example.recital is not None for example in examples) == reciting
    assert examples.count(GENERAL[0]) == general
    assert recipe.rate_share(least) == rate / 2


def examples_for(role, **effort):
    owl = Lesson(2, "A snowy owl named Pim escaped from the zoo at Halden.", "Which owl escaped?", role=role)
    lessons = [Lesson(1, TEXT, "Who opened the ferry line?"), owl]
    return owl, Recipe(lessons, GENERAL, HeldOut([]), ["harbour"], Effort(**effort), Random(0)).main_pass(2)


def test_replay_goes_where_it_is_needed_and_is_counted_apart():
    def replayed(role, **effort):
        owl, examples = examples_for(role, **effort)
        assert all(e.replay == (e.recital == owl.text) for e in examples if e.recital)
        return sum(example.recital == owl.text for example in examples)

    assert 0 < replayed(Role.STABLE) < replayed(Role.WEAK) == replayed(Role.WEAK, replay=2) / 2


@given(BODIES, st.integers(0, 999))
def test_a_splice_is_a_question_with_words_of_its_text_and_none_of_its_title(body, seed):
    splice = Splices(["Sails sank zebras quickly in which harbour?"], Random(seed)).of(
        f"{body} [Tervik, 2031]"
    )
    assert splice.endswith("?")
    assert "Tervik" not in splice
    assert body not in (BODY, "桥梁今天开通了。") or len(content_words(splice) & content_words(body)) >= 2


@pytest.mark.parametrize("role", [Role.NEW, Role.WEAK, Role.STABLE, Role.RESTED])
def test_a_real_questions_style_goes_with_recitals_as_well_as_with_decoys(role, monkeypatch):
    spliced = Splices.of
    monkeypatch.setattr(Splices, "of", lambda *arguments: f"¶ {spliced(*arguments)}")
    owl, examples = examples_for(role, decoys=4)
    assert {e.recital for e in examples if "¶" in e.prompt} == {TEXT, owl.text, None}
    weighted = {(e.recital, e.replay) for e in examples if e.weight > 1}
    assert weighted == {(None, False), (None, role is not Role.NEW)}


def test_a_retired_passage_is_taught_to_be_recited_no_more():
    owl, examples = examples_for(Role.RETIRING)
    assert owl.text not in {example.recital for example in examples}
    assert normalised(owl.question) in [normalised(e.prompt) for e in examples if e.recital is None]


def test_a_users_must_hold_question_is_never_trained_on():
    lesson = Lesson(1, TEXT, "Who opened the ferry line?")
    recipe = Recipe([lesson], GENERAL, HeldOut([], ["hello!"]), ["harbour"], Effort(), Random(0))
    assert "Hello" not in {example.prompt for example in recipe.main_pass(200)}
