"""A real daemon with a tiny random model, under a clock that can be set."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from siud.configs.load import read_settings
from siud.daemon.status import Status, read_status
from siud.stores.disk import write_atomically
from siud.stores.home import Home

# The tiny models and the web site are the tests' own.
sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

PATIENCE_SECONDS = 600
# Over the tests' settings for a tiny model.
QUICK = {
    "schedule.poll_minutes": 0.005,
    "schedule.retry_minutes": 0,
    "schedule.min_passages": 1,
    "stage.passages": 1,
    "replay.passages": 2,
    "replay.keep_text_stages": 0,
    "storage.keep_versions": 2,
    "train.min_examples": 24,
}


def until[T](condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("what was waited for did not happen")
        time.sleep(0.2)
    return result


class Rig:
    def __init__(
        self, directory: Path, models: tuple[object, object], settings: Mapping[str, object]
    ) -> None:
        """`models` are the learner's and the scorer's directories."""
        from command import TINY

        self.home, self.log = Home(directory / "home"), directory / "daemon.log"
        self.environment = os.environ | {"SIUD_SHIFT": str(directory / "shift"), "HF_HUB_OFFLINE": "1"}
        self.set_clock(datetime.now(UTC))
        chosen = TINY | QUICK | {"model": models[0], "gate.scorer": models[1]} | dict(settings)
        self.siud("init", "--profile=demo", *(f"--set={name}={value}" for name, value in chosen.items()))

    @staticmethod
    def tiny_models(directory: Path) -> tuple[object, object]:
        import tiny

        return tiny.learner(directory / "learner").name, tiny.scorer(directory / "scorer")

    def set_clock(self, moment: datetime) -> None:
        self._shift = moment - datetime.now(UTC)
        write_atomically(Path(self.environment["SIUD_SHIFT"]), str(self._shift.total_seconds()))

    def move_clock(self, by: timedelta) -> None:
        self.set_clock(datetime.now(UTC) + self._shift + by)

    def _command(self, *arguments: object) -> list[str]:
        program = Path(__file__).with_name("shifted.py")
        return [sys.executable, "-P", *map(str, (program, "--home", self.home.root, *arguments))]

    def siud(self, *arguments: object, status: int = 0) -> str:
        done = subprocess.run(self._command(*arguments), env=self.environment, capture_output=True, text=True)
        if done.returncode != status or "Traceback" in done.stderr:
            raise RuntimeError(f"siud {arguments} ended with {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    def json(self, *arguments: object) -> Any:
        return json.loads(self.siud(*arguments, "--json"))

    def add(self, *texts: str) -> None:
        file = self.log.with_name("news.jsonl")
        file.write_text("".join(json.dumps({"text": t, "published": "2031-03-04"}) + "\n" for t in texts))
        self.siud("add", file)

    def status(self) -> Status:
        """By the real clock."""
        return read_status(self.home, read_settings(self.home.settings))

    @contextmanager
    def daemon(self) -> Iterator[subprocess.Popen[bytes]]:
        with (
            self.log.open("ab") as log,
            subprocess.Popen(self._command("run"), env=self.environment, stderr=log) as process,
        ):
            try:
                until(lambda: process.poll() is not None or self.status().pid == process.pid)
                yield process
            finally:
                process.terminate()


def workers(daemon: int) -> list[int]:
    found: list[int] = []
    for children in Path(f"/proc/{daemon}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, children.read_text().split())
    return found
