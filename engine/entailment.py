"""Whether a premise entails a claim, by an NLI model on the CPU."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ..core.errors import ModelError
from .checkpoints import BUILDING, loading

MAX_TOKENS, BATCH = 512, 16
ENTAILMENT = "entailment"


class Entailment:
    def __init__(self, name: str) -> None:
        with loading(name), BUILDING:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model: Any = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
        self._model.eval()
        self._labels = [str(label).lower() for _, label in sorted(self._model.config.id2label.items())]
        if ENTAILMENT not in self._labels:
            raise ModelError(f"model {name} is no NLI model: none of its labels is “{ENTAILMENT}”")

    def chances(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """That each premise entails its claim."""
        return [odds[ENTAILMENT] for odds in self._odds(pairs)]

    def relations(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        """The likeliest label of each premise and claim."""
        return [max(odds, key=odds.__getitem__) for odds in self._odds(pairs)]

    @torch.inference_mode()
    def _odds(self, pairs: Sequence[tuple[str, str]]) -> list[dict[str, float]]:
        ordered, found = sorted(set(pairs), key=lambda pair: (len("".join(pair)), pair)), {}
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            inputs = self._tokenizer(
                *map(list, zip(*batch, strict=True)),
                padding=True,
                truncation=True,
                max_length=MAX_TOKENS,
                return_tensors="pt",
            )
            for pair, odds in zip(batch, self._model(**inputs).logits.softmax(1).tolist(), strict=True):
                found[pair] = dict(zip(self._labels, odds, strict=True))
        return [found[pair] for pair in pairs]
