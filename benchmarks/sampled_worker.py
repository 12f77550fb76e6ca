"""A worker that takes one training step in so many, to size up a stage that is too long to run."""

import sys
from collections.abc import Sequence
from itertools import count
from unittest.mock import patch

from siud.daemon import worker
from siud.engine.chat import Encoded
from siud.engine.packing import Pack
from siud.engine.training import Trainer


def main(every: str, *arguments: str) -> None:
    steps, take = count(), Trainer.step

    def sample(trainer: Trainer, examples: Sequence[Encoded], step: Pack, rate: float) -> None:
        if next(steps) % int(every) == 0:
            take(trainer, examples, step, rate)

    with patch.object(Trainer, "step", sample):
        worker.main(*arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
