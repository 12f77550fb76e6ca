"""Two gloo processes with FSDP2, against one."""

import os
import subprocess
import sys

import pytest
import stock
import team_member
import tiny
import torch

from siud.engine.team import Team


def test_two_processes_hold_half_the_weights_each_and_learn_what_one_does(tmp_path):
    model = tiny.chat_model(tmp_path / "base", tie_word_embeddings=True).name
    alone = team_member.work(model, tmp_path / "alone", Team())
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    subprocess.run(
        [*torchrun, team_member.__file__, model, tmp_path], check=True, env=environment, timeout=300
    )
    for rank in range(2):
        together = torch.load(tmp_path / f"{rank}.pt")
        assert together["held"] == alone["held"] / 2
        assert together["losses"] == pytest.approx(alone["losses"], rel=1e-3)
        assert together["replies"] == alone["replies"]
    base, one, two = (
        torch.cat([weight.detach().flatten() for weight in stock.load(directory).parameters()])
        for directory in (model, tmp_path / "alone/candidate", tmp_path / "candidate")
    )
    assert (two - one).norm() < 0.02 * (one - base).norm()
