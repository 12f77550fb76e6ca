"""What the benchmarks share: their news, a home that the installed `siud` works in, and their output."""

import argparse
import json
import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

type Brief = dict[str, Any]


def arguments(about: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("corpus", type=Path, help="JSON lines of {id, published, text, questions}")
    parser.add_argument("out", type=Path, help="where the figures go, as JSON")
    parser.add_argument("--model", default=MODEL)
    return parser


def read_briefs(corpus: Path, count: int, since: str = "") -> list[Brief]:
    if not corpus.is_file():
        sys.exit(f"there is no {corpus}; give the data's directory as DATA=DIR")
    briefs = [json.loads(line) for line in corpus.read_bytes().splitlines()]
    chosen = [brief for brief in briefs if brief["published"] >= since][:count]
    if len(chosen) < count:
        sys.exit(f"{corpus} has {len(chosen)} such briefs, and {count} are needed")
    return chosen


def siud(home: Path, *command: str) -> str:
    """A rejection is a result, not a failure."""
    program = Path(sys.executable).with_name("siud")
    done = subprocess.run(
        [program, "--home", home, *command], stdout=subprocess.PIPE, text=True, cwd=home.parent
    )
    if done.returncode not in (0, 3):
        sys.exit(done.returncode)
    print(done.stdout if "--json" not in command else "", end="", file=sys.stderr)
    return done.stdout


def report(out: Path, figures: dict[str, Any]) -> None:
    machine = {"processor": platform.machine(), "cores": os.cpu_count()}
    text = json.dumps(
        figures | {"machine": machine | {p: version(p) for p in ("torch", "transformers")}}, indent=2
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text + "\n")
    print(text)
