"""Whether a fact may be stored: an NLI model must find that the speaker's own sentence entails it.

Either test alone lets much through. Words do not tell "I went to the store" from "I have a store", and an
NLI model is sure of many a guess. So the model must be the surer, the less the words agree.
"""

import re
from collections.abc import Sequence

from ..engine.entailment import Entailment
from .clauses import clauses, speaks_of_self, statements
from .prompts import Piece
from .support import VERBS, names, stems, supports

# Chosen on 420 lines that the 135M model wrote of Multi-Session Chat.
SURE_WITH_WORDS, SURE_WITHOUT = 0.9, 0.99
PREMISE_SENTENCES = 2
_OWNS = re.compile(r"I(?:(?: have|'ve) an?| own) ")
_OWNING = re.compile(
    r"(?i)\b(?:ha(?:ve|d|ving)|ve|g[eo]t(?! to\b)|own\w*|my|our|bought|adopted|keep|drive|run|with an?)\b"
    r"(?=((?:[ ,?]+[\w'&-]+){1,7}))"
)


class Checker:
    def __init__(self, name: str) -> None:
        self._model = Entailment(name)

    def passes(self, offered: Sequence[tuple[Piece, str]]) -> list[bool]:
        trials = [_trials(piece, fact) for piece, fact in offered]
        pairs = [(premise, fact) for own, (_, fact) in zip(trials, offered, strict=True) for premise in own]
        chances = iter(self._model.chances(pairs))
        return [any([next(chances) >= least for least in own.values()]) for own in trials]  # noqa: C419


def _trials(piece: Piece, fact: str) -> dict[str, float]:
    """Premises, each with how surely it must entail the fact."""
    wanted, premise = stems(fact), _premise(piece, fact)
    asked = re.sub(r"(?i)\byour\b", "my", re.sub(r"(?i)\byou\b", "I", piece.asked))
    # An NLI model takes whatever is mentioned to be had.
    if _OWNS.match(fact) and not wanted & stems(" ".join(_OWNING.findall(f"{asked} {premise}"))):
        return {}
    if supports(piece.said, piece.asked, fact):
        borrows = (wanted - stems(premise)) & stems(asked) or not speaks_of_self(premise)
        premises = [premise, f"{asked} {premise}"] if asked and borrows else [premise]
        return dict.fromkeys(premises, SURE_WITH_WORDS)
    asserted = stems(" ".join(clauses(premise)))
    return {premise: SURE_WITHOUT} if names(fact) <= asserted and (wanted - VERBS) & asserted else {}


def _premise(piece: Piece, fact: str) -> str:
    """Only the sentences with the fact's words. Beside others, an NLI model doubts even a quotation."""
    found, wanted, chosen = statements(piece.said), stems(fact), set[int]()
    own = [stems(sentence) for sentence in found]
    agrees = [supports(sentence, piece.asked, fact) for sentence in found]
    for _ in range(min(PREMISE_SENTENCES, len(found))):
        best = max(range(len(found)), key=lambda place: (len(own[place] & wanted), agrees[place], place))
        if chosen and not own[best] & wanted - VERBS:
            break
        chosen.add(best)
        wanted -= own[best]
    return " ".join(found[place] for place in sorted(chosen))
