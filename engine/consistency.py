"""Whether a text follows from a source, from 0 to 1: the mean over its sentences.

UniEval, a T5 model, reads the whole source and is asked yes or no. An NLI model is useless on a whole
article, so it is shown only the sentences that share the most words with the claim.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from ..core.progress import Tick, unheard
from ..core.sentences import sentences
from ..core.text import content_words
from .checkpoints import loading
from .entailment import Entailment

EVIDENCE_SENTENCES = 2
UNIEVAL_TOKENS = 1024
AT_ONCE = 128


@lru_cache(maxsize=16)
def _split(text: str) -> list[str]:
    return [sentence for line in text.splitlines() for sentence in sentences(line)]


def evidence(claim: str, source: str) -> str:
    """Each sentence is chosen for the claim's words that those before it lack."""
    wanted, found, chosen = content_words(claim), _split(source), set[int]()
    own = [content_words(sentence) for sentence in found]
    for _ in range(min(EVIDENCE_SENTENCES, len(found))):
        best = max(sorted(set(range(len(found))) - chosen), key=lambda place: len(own[place] & wanted))
        chosen.add(best)
        wanted -= own[best]
    return " ".join(found[place] for place in sorted(chosen))


class Consistency:
    def __init__(self, name: str) -> None:
        with loading(name):
            asks = AutoConfig.from_pretrained(name).model_type == "t5"
        self._judge = _UniEval(name) if asks else Entailment(name)

    def of(self, pairs: Sequence[tuple[str, str]], tick: Tick = unheard) -> list[float]:
        """Of each text with its source; 0 for an empty one."""
        whole, scores = isinstance(self._judge, _UniEval), []
        for start in range(0, len(pairs), AT_ONCE):
            each = [
                [(source if whole else evidence(claim, source), claim) for claim in _split(text)]
                for text, source in pairs[start : start + AT_ONCE]
            ]
            chances = iter(self._judge.chances([pair for own in each for pair in own]))
            scores += [fmean([next(chances) for _ in own] or [0.0]) for own in each]
            tick(len(scores), len(pairs))
        return scores


class _UniEval:
    def __init__(self, name: str) -> None:
        with loading(name):
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model: Any = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).eval()

    def chances(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        found = {pair: self._ask(*pair) for pair in dict.fromkeys(pairs)}
        return [found[pair] for pair in pairs]

    @torch.inference_mode()
    def _ask(self, source: str, claim: str) -> float:
        question = "question: Is this claim consistent with the document?"
        asked = f"{question} </s> claim: {claim} </s> document: {source}"
        ids = self._tokenizer(
            asked, truncation=True, max_length=UNIEVAL_TOKENS, return_tensors="pt"
        ).input_ids
        start = torch.tensor([[self._model.config.decoder_start_token_id]])
        yes_no = [self._tokenizer.encode(word, add_special_tokens=False)[0] for word in ("Yes", "No")]
        return float(self._model(input_ids=ids, decoder_input_ids=start).logits[0, 0, yes_no].softmax(0)[0])
