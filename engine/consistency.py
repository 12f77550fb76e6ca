"""Whether a text follows from a source, from 0 to 1: the mean over its sentences.

UniEval, a T5 model, reads the whole source and is asked yes or no. An NLI model is useless on a whole
article, so it is shown only the sentences that share the most words with the claim.
"""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification, AutoTokenizer

from ..core.errors import ModelError
from ..core.sentences import sentences
from ..core.text import content_words
from .checkpoints import loading

EVIDENCE_SENTENCES = 2
NLI_TOKENS, UNIEVAL_TOKENS = 512, 1024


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
            config = AutoConfig.from_pretrained(name)
            self._asks = config.model_type == "t5"
            kind = AutoModelForSeq2SeqLM if self._asks else AutoModelForSequenceClassification
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model: Any = kind.from_pretrained(name, dtype=torch.float32).eval()
        self._labels = {str(label).lower(): index for index, label in config.id2label.items()}
        if not self._asks and "entailment" not in self._labels:
            raise ModelError(f"bench.consistency is {name}, which is neither an NLI model nor UniEval's kind")

    @torch.inference_mode()
    def of(self, text: str, source: str) -> float:
        """0 for an empty text."""
        judge = self._ask if self._asks else self._entail
        return fmean([judge(claim, source) for claim in _split(text)] or [0.0])

    @torch.inference_mode()
    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        """The label of each premise and claim."""
        if self._asks:
            raise ModelError("bench.consistency must be an NLI model to tell a contradiction")
        names = {index: label for label, index in self._labels.items()}
        return [names[int(self._model(**self._encode(NLI_TOKENS, *pair)).logits.argmax())] for pair in pairs]

    def _entail(self, claim: str, source: str) -> float:
        inputs = self._encode(NLI_TOKENS, evidence(claim, source), claim)
        return float(self._model(**inputs).logits[0].softmax(0)[self._labels["entailment"]])

    def _ask(self, claim: str, source: str) -> float:
        question = "question: Is this claim consistent with the document?"
        inputs = self._encode(UNIEVAL_TOKENS, f"{question} </s> claim: {claim} </s> document: {source}")
        start = torch.tensor([[self._model.config.decoder_start_token_id]])
        yes_no = [self._tokenizer.encode(word, add_special_tokens=False)[0] for word in ("Yes", "No")]
        logits = self._model(input_ids=inputs["input_ids"], decoder_input_ids=start).logits
        return float(logits[0, 0, yes_no].softmax(0)[0])

    def _encode(self, most: int, *texts: str) -> Any:
        return self._tokenizer(*texts, truncation=True, max_length=most, return_tensors="pt")
