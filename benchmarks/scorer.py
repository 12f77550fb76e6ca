"""How the consistency scorer agrees with people, on QAGS's summaries and NQ301's answers."""

import argparse
import json
from itertools import islice
from pathlib import Path
from statistics import correlation, fmean
from typing import Any

from siud.configs.schema import BenchSettings
from siud.engine.consistency import Consistency
from siud.gate.accuracy import contains

from .corpus import report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scoring", type=Path, help="with qags_cnndm.jsonl, qags_xsum.jsonl and nq301.jsonl")
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default=BenchSettings().consistency)
    parser.add_argument("--rows", type=int, help="the first so many of each file")
    options = parser.parse_args()
    judge = Consistency(options.model)

    def rows(name: str) -> list[dict[str, Any]]:
        lines = (options.scoring / f"{name}.jsonl").read_bytes().splitlines()
        return list(map(json.loads, lines[: options.rows]))

    figures: dict[str, Any] = {"model": options.model}
    for name in ("qags_cnndm", "qags_xsum"):
        found = rows(name)
        people = [row["people"] for row in found]
        figures[name] = {
            "rows": len(found),
            "pearson": correlation(judge.of([(row["claim"], row["source"]) for row in found]), people),
            "unieval_pearson": correlation([row["unieval"] for row in found], people),
        }
    found = rows("nq301")
    each = iter(
        judge.of([(r["response"], f"{r['question']} {gold}") for r in found for gold in r["answers"]])
    )
    scores = (max(islice(each, len(r["answers"]))) for r in found)
    figures["nq301"] = {
        "rows": len(found),
        "agreement": fmean((score > 0.5) == r["acceptable"] for score, r in zip(scores, found, strict=True)),
        "containment_agreement": fmean(
            contains(r["response"], r["answers"]) == r["acceptable"] for r in found
        ),
    }
    report(options.out, figures)


if __name__ == "__main__":
    main()
