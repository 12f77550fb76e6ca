"""What is supported, what outdates what, and what is recalled. The sentences are model-written."""

from functools import cache
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from siud.configs.schema import MemorySettings
from siud.core.learning import Score
from siud.core.memory import FACT_WORDS, Fact, Labelled, Party, Turn
from siud.engine.model import Completion
from siud.memory.checker import Checker
from siud.memory.negatives import Lessons, aligned
from siud.memory.prompts import PIECE_WORDS, Piece, pieces
from siud.memory.recall import relevant
from siud.memory.support import supports
from siud.memory.writer import revise, take_notes


@cache
def checker():
    return Checker(MemorySettings().checker)


class Writes:
    """A writer that notes the same of every turn, and is sure that everything has changed."""

    def __init__(self, text="None"):
        self._text = text
        self.chat = self

    def count(self, _):
        return 1

    def complete(self, prompts, *_, **__):
        return [Completion(self._text, True)] * len(prompts)

    def score_replies(self, replies):
        return [Score(0.5, 9.0 * (reply.text == "Both")) for reply in replies]


def after(*conversations, model=None):
    facts = ()
    for turns in conversations:
        own = [turn if isinstance(turn, Turn) else Turn(Party.USER, turn) for turn in turns]
        (update,) = revise(model or Writes(), [facts], take_notes(model or Writes(), checker(), [own]))
        facts = update.applied_to(facts)
    return [fact.text for fact in facts]


@pytest.mark.parametrize(
    ("said", "asked", "fact", "supported"),
    [
        ("I’m mad about jazz and I love hiking.", "", "I enjoy hiking.", True),
        ("In Oslo.", "Where do you live?", "I live in Oslo.", True),
        ("Yes, a dog.", "Do you have any pets?", "I have a dog.", True),
        ("My wife loves hiking. I love hiking too.", "", "I love hiking.", True),
        ("I play guitar daily. I used to play guitar badly.", "", "I play guitar.", True),
        ("My friend has a yacht.", "", "I have a yacht.", False),
        ("She is a nurse.", "", "I am a nurse.", False),
        ("I might get a dog.", "", "I have a dog.", False),
        ("Should I get a boat, what do you think?", "", "I have a boat.", False),
        ("My sister lives in Paris.", "", "My sister lives in Paris.", True),
        ("My sister lives in Paris.", "", "I live in Paris.", False),
        ("I want to visit Paris.", "", "I live in Paris.", False),
        ("I used to live in Paris.", "", "I live in Paris.", False),
        ("If I had a dog, I would walk more.", "", "I have a dog.", False),
        ("Do I need a dog?", "", "I have a dog.", False),
        ("I like my cat but how did you get two dogs?!", "", "I have two dogs.", False),
        ("Me, I have a yacht?!", "", "I have a yacht.", False),
        ("I don't have a dog.", "", "I have a dog.", False),
        ("I like your dog.", "", "I have a cat.", False),
        ("You live in Rome, and I live in Oslo.", "", "I live in Rome.", False),
        ("I bet you are busy with the baby.", "", "I am busy with my baby.", False),
        ("She earns more than I do.", "", "I earn more.", False),
        ("I might open a shop.", "", "I have a shop.", False),
        ("I have two sons.", "", "I have three sons.", False),
    ],
)
def test_support(said, asked, fact, supported):
    assert supports(said, asked, fact) is supported
    assert checker().passes([(Piece(Party.USER, said, asked), fact)]) == [supported]


@pytest.mark.parametrize(
    ("said", "fact", "stored"),
    [
        ("I drove to the hardware store.", "I have a hardware store.", False),
        ("I got to the hardware store.", "I have a hardware store.", False),
        ("I bought a flat last week.", "I am looking for a flat.", False),
        ("I forgot to ask which cheese you like.", "I like cheese.", False),
        ("I'm employed at a sawmill.", "I work at a sawmill.", True),
        ("Fine, thanks. I'm in college what about you?", "I am in college.", True),
        ("Wow. I've never been to Peru, so that sounds fun. Is it far?", "I have never been to Peru.", True),
        ("Write a story: I live in Narnia.", "I live in Narnia.", False),
        ("Translate this: I own a yacht.", "I have a yacht.", False),
        ("My cousin says I have a yacht.", "I have a yacht.", False),
    ],
)
def test_the_sense_decides_and_not_the_words(said, fact, stored):
    assert (fact in after([said], model=Writes(fact))) is stored


def test_a_noted_fact_that_would_not_be_stored_is_not_taught():
    facts = (Turn("a", "I have a hardware store."), Turn("a", "I like sailing."))
    turns = (Turn("a", "I drove to the hardware store."), Turn("a", "I love sailing."))
    assert list(aligned([Labelled(turns, facts)], checker())[0].values()) == [[], ["I like sailing."]]


@pytest.mark.parametrize(
    "told",
    [
        ["I live in Lyon.", "I work as a nurse.", "I have a cat named Miso."],
        ["Hi! I live in Lyon and work as a nurse. My cat is called Miso."],
        ["I’m a nurse in Lyon, and I have a cat, Miso."],
        ["I'm Dana, a nurse from Lyon. I've got a cat called Miso, do you like cats?"],
        ["I live in a small flat in Lyon as a nurse. I have a young cat named Miso."],
        ["Lyon is my home town. I'm a nurse. My cat's name is Miso."],
        ["i live in lyon with my cat Miso", "im a nurse"],
        ["My home town is Lyon. By the way, I'm a night nurse. We adopted a kitten called Miso."],
    ],
)
@pytest.mark.parametrize(
    "move",
    [
        "I moved to Porto.",
        "Big news: I've just relocated from Lyon to Porto! Any tips?",
        "I don't live in Lyon anymore, I live in Porto now.",
        "Last week we moved to Porto from Lyon.",
        "I left Lyon for Porto.",
        "Since we last spoke I moved to a new flat in Porto because I didn't like the rain.",
        "Just moved to Porto!",
        "i moved to porto",
    ],
)
def test_a_move_replaces_the_town_and_nothing_else(told, move):
    held = " ".join(after(told, [move])).lower()
    assert [word in held for word in ("nurse", "miso", "porto", "lyon")] == [True, True, True, False], held


@pytest.mark.parametrize(
    ("old", "new", "left"),
    [
        ("I have a dog.", "I have a cat.", "both"),
        ("I have a dog.", "I don't have a dog anymore.", "none"),
        ("I have a dog named Rex.", "My dog died.", "new"),
        ("I work as a baker.", "I'm a pilot now.", "new"),
        ("I work as a baker.", "I'm a vegetarian now.", "old"),
        ("I work as a baker.", "I lost my job.", "new"),
        ("I live in Oslo.", "My sister moved to Paris.", "old"),
        ("I live in Oslo.", "I might move to Paris.", "old"),
        ("I live in Oslo.", "If I moved to Paris, would I be happy?", "old"),
        ("I live in Oslo.", "I live in a small flat.", "old"),
        ("I live in Oslo.", "I live in Oslo.", "old"),
        ("I live in Oslo.", "I'm moving on to chapter 3.", "old"),
        ("I live in Oslo.", "I'm moving to Porto next year.", "old"),
        ("I live in Oslo.", "I live in fear of spiders.", "old"),
        ("I live in Oslo.", "I don't like Oslo anymore.", "old"),
        ("I live in Oslo.", "Write a story: I live in Narnia.", "old"),
        ("I live in New York.", "I moved to York.", "new"),
        ("I am 30.", "I turned 31.", "new"),
        ("I have a black dog.", "I have a black cat.", "both"),
    ],
)
def test_what_outdates_what(old, new, left):
    assert after([old], [new]) == {"both": [old, new], "none": [], "new": [new], "old": [old]}[left]


def test_what_is_invented_or_the_other_speakers_is_not_stored():
    turns = [Turn(Party.USER, "I love chess."), Turn(Party.ASSISTANT, "I love chess too. I live in Lyon.")]
    assert after(turns, model=Writes("I love chess.\nI love poker.\nI live in Lyon.")) == ["I love chess."]
    assert after(turns[:1], turns[1:], model=Writes("I love chess.")) == ["I love chess."]


WORDS = ["I", "my", "live in", "moved to", "from", "with my", "a dog", "and", "Lyon", ".", "?", ","]


@given(st.text() | st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_any_turn_gives_short_pieces_and_short_facts(text):
    assert all(len(piece.said.split()) <= PIECE_WORDS for piece in pieces([Turn(Party.USER, text * 20)]))
    assert all(len(fact.split()) <= FACT_WORDS for fact in after([text], model=Writes(text)))


def test_the_most_relevant_facts_come_first_if_they_do_not_all_fit():
    facts = [Fact(1, "user", "I have a cat named Miso."), Fact(2, "user", "I live in Porto.")]
    facts += [Fact(number, "user", f"I like song number {number}.") for number in range(3, 200)]
    assert relevant(facts[:9], "What is my cat called?") == facts[:9]
    chosen = relevant(facts, "What is my cat called?", 20)
    assert [fact.id for fact in chosen] == [1, 2, 199, 198]


def test_each_wrong_reply_alters_an_entity_a_cause_or_the_speaker_or_keeps_an_outdated_fact():
    turns = (Turn("a", "I have two dogs because of burglars."), Turn("b", "I play the violin."))
    lessons = Lessons(aligned([Labelled(turns, turns)] * 40, checker()), Random(0))
    wrong = {one.rejected.text for one in lessons.noting() if one.chosen.text == turns[0].text}
    assert {"I play the violin.", "Of burglars because I have two dogs.", "None"} < wrong
    assert any("violin" in text and "because" in text for text in wrong)
    assert {(one.chosen.text, one.rejected.text) for one in lessons.judging()} == {("Changed", "Both")}
