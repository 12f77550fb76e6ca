"""The cosine of two sentences, each embedded as sentence-transformers does: by the mean of its states."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from .checkpoints import loading

BATCH, MOST_TOKENS = 64, 128


class Embedder:
    def __init__(self, name: str) -> None:
        with loading(name):
            self._tokenizer: Any = AutoTokenizer.from_pretrained(name)
            self._model: Any = AutoModel.from_pretrained(name, dtype=torch.float32).eval()

    @torch.inference_mode()
    def cosines(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        texts = sorted({text for pair in pairs for text in pair}, key=len)
        vectors: dict[str, torch.Tensor] = {}
        for start in range(0, len(texts), BATCH):
            own = texts[start : start + BATCH]
            inputs = self._tokenizer(
                own, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
            )
            sums = (self._model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            vectors.update(zip(own, functional.normalize(sums), strict=True))
        return [float(vectors[one] @ vectors[other]) for one, other in pairs]
