"""The gate's own prompts on general ability."""

import json
from functools import cache
from importlib.resources import files


@cache
def general_questions() -> dict[str, str | None]:
    """Model-written, and never trained on. Most have a known answer."""
    rows = map(json.loads, (files(__package__) / "general.jsonl").read_text("utf-8").splitlines())
    return {row["prompt"]: row.get("answer") for row in rows}
