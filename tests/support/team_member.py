"""Trains and generates, alone or as one of torchrun's processes, and saves what came of it."""

import sys
from pathlib import Path

import stock
import torch

from siud.configs.schema import TrainSettings
from siud.core.learning import Source
from siud.engine.devices import Eager
from siud.engine.model import open_model
from siud.engine.team import Team
from siud.engine.training import Trainer


def work(model, out, team):
    device = Eager(torch.device("cpu"), torch.float32, team)
    trainer = Trainer(Source(model), device, TrainSettings(rank=4, step_tokens=200), seed=0)
    held = sum((p.to_local() if team.size > 1 else p).numel() for p in trainer.network.model.parameters())
    trainer.shield(stock.EXAMPLES)
    trainer.train(stock.EXAMPLES * 2, 1e-3)
    losses = [score.loss for score in trainer.score(stock.EXAMPLES)]
    trainer.save(out / "candidate")
    with open_model(Source(str(out / "candidate")), device, base=False) as candidate:
        replies = [reply.answer for reply in candidate.reply(stock.QUESTIONS, 8)]
    return {"held": held, "losses": losses, "replies": replies}


if __name__ == "__main__":
    team = Team.join("gloo")
    torch.save(work(sys.argv[1], Path(sys.argv[2]), team), Path(sys.argv[2], f"{team.rank}.pt"))
    team.leave()
