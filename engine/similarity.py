"""BERTScore: how alike two answers are in meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

from .checkpoints import loading

BATCH = 16


@dataclass(frozen=True)
class Likeness:
    recall: float
    """How much of the reference the answer has."""
    f1: float


class BertScore:
    def __init__(self, name: str, layers: int) -> None:
        from bert_score import BERTScorer

        with loading(name):
            # On the CPU whatever the device: it is a few hundred short texts a stage.
            self._scorer = BERTScorer(
                model_type=name, num_layers=layers, device="cpu", use_fast_tokenizer=True
            )

    def compare(self, answers: Sequence[str], references: Sequence[str]) -> list[Likeness]:
        """A pair with an empty side scores 0, and never reaches the library, which would crash."""
        scores = [Likeness(0.0, 0.0)] * len(answers)
        full = [
            i for i, pair in enumerate(zip(answers, references, strict=True)) if all(map(str.strip, pair))
        ]
        if full:
            _, recall, f1 = self._scorer.score(
                [answers[i] for i in full], [references[i] for i in full], batch_size=BATCH
            )
            # A text of nothing but the scorer's special tokens is as good as empty, and gets 0 / 0.
            for index, found, both in zip(
                full, recall.nan_to_num().tolist(), f1.nan_to_num().tolist(), strict=True
            ):
                scores[index] = Likeness(found, both)
        return scores
