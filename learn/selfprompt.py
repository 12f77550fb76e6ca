"""The model questions itself on each passage, and answers from it.

The base model does this, never a version: its questions do not drift from stage to stage, and it has not
learned to recite other news.
"""

from collections.abc import Sequence
from random import Random

from ..core.articles import body_of
from ..core.learning import Pair, Prompt
from ..core.progress import Listener, begin
from ..core.sentences import sentences
from ..core.text import one_line
from ..engine.model import Model
from .support import supports_answer, supports_question

# A small model left to itself asks the same question every time.
STARTS = ("Who", "What", "What", "Which", "Which", "Where", "When", "How", "Why", "In which")
QUESTION_TOKENS = 32
ANSWER_TOKENS = 48
TEMPERATURE = 0.8


def _asking(text: str) -> str:
    return f"{text}\n\nAsk a quiz question about this news."


_SHOWN = (
    Pair(
        _asking("The harbour of Velmouth reopened on Monday after a storm sank three trawlers."),
        "Which port is open again after a storm in which fishing boats sank?",
    ),
    Pair(
        _asking("Norlight has recalled 20,000 kettles because their lids can come loose."),
        "What has Norlight recalled because of loose lids?",
    ),
)


def write_questions(
    model: Model, texts: Sequence[str], random: Random, listener: Listener
) -> list[list[str]]:
    """For each passage, the distinct questions that it supports."""
    prompts = [Prompt(_asking(body_of(text)), start, _SHOWN) for text in texts for start in STARTS]
    written = model.complete(
        prompts,
        QUESTION_TOKENS,
        enough=lambda text: any(end in text for end in "?？\n"),
        temperature=TEMPERATURE,
        seed=random.getrandbits(31),
        tick=begin(listener, "Writing questions"),
    )
    asked = iter(one_line(completion.text) for completion in written)
    each = [dict.fromkeys(next(asked) for _ in STARTS) for _ in texts]
    return [[q for q in own if supports_question(text, q)] for text, own in zip(texts, each, strict=True)]


def write_answers(
    model: Model, texts: Sequence[str], questions: Sequence[Sequence[str]], listener: Listener
) -> list[list[Pair]]:
    """For each passage, its questions whose answers it supports."""
    asked = [(index, question) for index, own in enumerate(questions) for question in own]
    written = model.complete(
        [Prompt(f"{body_of(texts[i])}\n\nAnswer from the text above in one sentence: {q}") for i, q in asked],
        ANSWER_TOKENS,
        enough=lambda text: "\n" in text.lstrip(),
        tick=begin(listener, "Answering them"),
    )
    pairs: list[list[Pair]] = [[] for _ in texts]
    for (index, question), completion in zip(asked, written, strict=True):
        answer = first_sentence(completion.text, ended=completion.ended)
        if answer and supports_answer(texts[index], Pair(question, answer)):
            pairs[index].append(Pair(question, answer))
    return pairs


def first_sentence(text: str, *, ended: bool) -> str | None:
    """None if the text was cut off within it."""
    found = sentences(one_line(text.strip().partition("\n")[0]))
    return found[0] if len(found) > (0 if ended else 1) else None
