"""The installed siud reads two sets of briefs from a feed, and stock transformers is quizzed."""

import json
import math
from datetime import UTC, datetime
from email.utils import format_datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import AutoModelForCausalLM, AutoTokenizer

from demo.loopback import Item, serve_feed
from siud.core.articles import body_of
from siud.core.reply import parse_reply
from siud.core.text import fingerprint
from siud.gate.accuracy import contains

from .corpus import Brief, arguments, read_briefs, report, siud


def interval(right: int, count: int) -> list[float]:
    """Wilson's, at 95%."""
    z = 1.96
    spread = z * math.sqrt(right * (count - right) / count + z * z / 4)
    return [round((right + z * z / 2 + sign * spread) / (count + z * z), 2) for sign in (-1, 1)]


def quiz(name: str, briefs: list[Brief], limit: int, *, open_book: bool = False) -> dict[str, Any]:
    tokenizer: Any = AutoTokenizer.from_pretrained(name, padding_side="left")
    model: Any = AutoModelForCausalLM.from_pretrained(name).float()
    asked = [(brief, question) for brief in briefs for question in brief["questions"]]
    chats = [[{"role": "user", "content": f"{b['text']}\n\n" * open_book + q["question"]}] for b, q in asked]
    inputs = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    written = model.generate(**inputs, max_new_tokens=limit, do_sample=False)[
        :, inputs["input_ids"].shape[1] :
    ]
    replies = [parse_reply(text) for text in tokenizer.batch_decode(written, skip_special_tokens=True)]
    marked = list(zip(asked, replies, strict=True))
    right = sum(contains(reply.answer, question["answers"]) for (_, question), reply in marked)
    return {
        "right": right,
        "of": len(asked),
        "interval": interval(right, len(asked)),
        "recitals": sum(reply.recital is not None for reply in replies),
        "exact": sum(fingerprint(body_of(r.recital or "")) == fingerprint(b["text"]) for (b, _), r in marked),
    }


def item(brief: Brief) -> Item:
    day = datetime.fromisoformat(brief["published"]).replace(tzinfo=UTC)
    return {"guid": brief["id"], "pubDate": format_datetime(day), "description": brief["text"]}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--size", type=int, default=30, help="briefs in a set")
    parser.add_argument("--since", default="2025", help="the recipe was tuned on earlier ones")
    options = parser.parse_args()
    briefs = read_briefs(options.corpus, 3 * options.size, options.since)
    sets = [briefs[start : start + options.size] for start in range(0, len(briefs), options.size)]
    items: list[Item] = []
    with TemporaryDirectory() as directory, serve_feed(items) as address:
        home = Path(directory, "home")
        siud(home, "init", "--profile", "cpu", "--model", options.model)
        siud(home, "feeds", "add", address)
        for read in sets[:2]:
            items += map(item, read)
            siud(home, "run", "--once")
        current = str(home / "models/current")
        figures = {
            "base": [quiz(options.model, read, 48) for read in sets[:2]],
            "open": [quiz(options.model, read, 48, open_book=True) for read in sets[:2]],
            "current": [quiz(current, read, 200) for read in sets[:2]],
            "unread": quiz(current, sets[2], 12)["recitals"],
            "costs": [
                json.loads(file.read_bytes())["cost"] for file in sorted(home.glob("models/v*/manifest.json"))
            ],
            "status": json.loads(siud(home, "status", "--json")),
        }
    report(options.out, figures)


if __name__ == "__main__":
    main()
