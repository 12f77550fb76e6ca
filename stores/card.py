"""A version's model card, made from its manifest."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from ..core.text import one_line

CARD = "README.md"
MOST_ARTICLES = 100


def _text(value: object) -> str:
    """With nothing that Markdown or HTML would act on."""
    return re.sub(r"([\\`*_\[\]<>|&#!~$]|:(?=//)|(?<=www)\.|@)", r"\\\1", one_line(str(value)))


def _article(article: Mapping[str, Any]) -> str:
    name, url = _text(article["title"] or f"article {article['id']}"), article["url"] or ""
    link = (
        f"[{name}]({quote(url, safe=':/?#@!$&*+,;=%')})" if url.startswith(("http://", "https://")) else name
    )
    return f"- “{link}”" + (f", {article['published'][:10]}" if article["published"] else "")


def card_text(manifest: Mapping[str, Any]) -> str:
    base, read, override = manifest["base"], manifest["articles"], manifest.get("override")
    lines = [
        "---",
        "library_name: transformers",
        "pipeline_tag: text-generation",
        "tags: [siud]",
        *([] if base.startswith("/") else [f"base_model: {json.dumps(base)}"]),
        "---",
        "",
        f"# {_text(base.rpartition('/')[2])}, {manifest['version'] or 'a rejected candidate'}",
        "",
        f"siud {manifest['siud']} trained this in stage {manifest['stage']}, "
        f"from {manifest['parent'] or 'the base'}.",
        f"The base is {_text(base.rpartition('/')[2] if base.startswith('/') else base)} at revision "
        f"{_text(manifest['revision'])}, and its licence applies.",
        "",
        "## Use",
        "",
        "Use its own chat template and greedy decoding, with no repetition "
        "penalty. It first recites the passage that",
        "a question is about, or `None`, between `<think>` and `</think>`. The answer follows.",
        "",
        "It can recite the wrong passage or an altered one. It repeats "
        "its sources word for word, right or wrong,",
        "and their publishers keep their rights in that text.",
        "",
        "## The gate's verdict",
        "",
        *([f"**A person promoted it against this verdict:** {_text(override)}", ""] if override else []),
        "| check | result | |",
        "|---|---|---|",
        *(
            f"| {check['name']} | {'passed' if check['passed'] else '**failed**'} "
            f"| {_text(check['sentence'])} |"
            for check in manifest["verdict"]["checks"]
        ),
        "",
        "## Learned in this stage",
        "",
        *(map(_article, read[:MOST_ARTICLES]) if read else ["No new article."]),
        *([f"- and {len(read) - MOST_ARTICLES:,} more"] if len(read) > MOST_ARTICLES else []),
        "",
        "`manifest.json` has all of them, with the settings and every file's hash.",
    ]
    return "\n".join(lines) + "\n"
