"""Putting what is remembered into a prompt."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..core.learning import Prompt
from ..core.memory import Fact, Party
from .support import stems
from .topics import topic_of

MOST_WORDS = 300


def relevant(facts: Sequence[Fact], turn: str, most_words: int = MOST_WORDS) -> list[Fact]:
    """All, if they fit. Else first those with the turn's rarest words, then the topics, then the newest."""
    if sum(len(fact.text.split()) for fact in facts) <= most_words:
        return list(facts)
    own, asked = {fact: stems(fact.text) for fact in facts}, stems(turn)
    spread = Counter(stem for found in own.values() for stem in found)

    def relevance(fact: Fact) -> tuple[float, bool, int]:
        shared = math.fsum(math.log(1 + len(facts) / spread[stem]) for stem in own[fact] & asked)
        return shared, topic_of(fact.text) is not None, fact.id

    chosen = []
    for fact in sorted(facts, key=relevance, reverse=True):
        if (most_words := most_words - len(fact.text.split())) < 0:
            break
        chosen.append(fact)
    return chosen


def reminded(prompt: Prompt, facts: Sequence[Fact], most_words: int = MOST_WORDS) -> Prompt:
    """The facts follow the system prompt."""
    chosen = relevant(facts, prompt.text, most_words)
    if not chosen:
        return prompt
    parts = [prompt.system or "You are a helpful assistant."]
    for speaker, heading in ((Party.USER, "The user has told you"), (Party.ASSISTANT, "You have said")):
        if own := [fact.text for fact in chosen if fact.speaker == speaker]:
            parts.append(f"{heading}: “{' '.join(own)}”")
    return replace(prompt, system="\n".join(parts))
