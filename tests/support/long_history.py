"""A home's database with hundreds of stages, written directly."""

import json
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from siud.core.stages import Effort
from siud.core.verdict import Aspect, Check, Verdict
from siud.daemon.access import opened
from siud.stores.database import stored


def add_stages(home, count):
    """Before those that it has. Every seventh is rejected, and a stage's passages are retired 200 later."""
    start, rows, standings = datetime.now(UTC) - timedelta(hours=6 * count), [], []
    for number in range(1, count + 1):
        passed, at = bool(number % 7), stored(start + timedelta(hours=6 * number - 6))
        drop = 0.15 * number / (number + 40) + number % 5 / 200
        checks = (
            Check(Aspect.LEARNED, "new probes", 0.5 * passed, 0.1, True, "It answers 44 of 60 new probes."),
            Check(
                Aspect.GENERAL, "general facts", drop, 0.29, False, "It answers 68 of 96 general questions."
            ),
        )
        rows.append(
            {"id": number, "state": "promoted" if passed else "rejected", "started": at, "finished": at}
            | {"passages": 64, "version": f"v{number + 1000}" if passed else None}
            | {"verdict": json.dumps(asdict(Verdict(checks))), "effort": json.dumps(asdict(Effort()))}
        )
        standings += [
            {"stage": number, "learned_in": earlier, "held": 64 - (number - earlier) // 22, "passages": 64}
            for earlier in range(max(1, number - 200), number + 1, 5)
        ]
    with opened(home) as database:
        database.rows("UPDATE stages SET id = id + ?", count)
        database.rows("UPDATE buffer SET stage = stage + ?", count)
        database.rows("UPDATE retention SET stage = stage + $1, learned_in = learned_in + $1", count)
        database.insert("stages", rows)
        database.insert("retention", standings)
