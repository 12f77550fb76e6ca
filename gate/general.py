"""The gate's own prompts on general ability, and the record of how a version did on them."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Any

from ..core.text import fingerprint
from .evidence import General, Share


@cache
def general_questions() -> dict[str, str | None]:
    """Model-written, and never trained on. Most have a known answer."""
    rows = map(json.loads, (files(__package__) / "general.jsonl").read_text("utf-8").splitlines())
    return {row["prompt"]: row.get("answer") for row in rows}


def recorded(general: General) -> dict[str, Any]:
    """For a version's manifest, so that the next stage need not ask it all again."""
    return asdict(general) | {
        "facts": "".join("01"[right] for right in general.facts),
        "questions": _edition(),
    }


def recalled(record: Mapping[str, Any]) -> General | None:
    """None if it was made with other questions."""
    if record.get("questions") != _edition():
        return None
    facts = tuple(mark == "1" for mark in record["facts"])
    return General(Share(**record["recitals"]), facts, record["matched"], record["unmatched"], record["loss"])


def _edition() -> str:
    return fingerprint(json.dumps(general_questions()))
