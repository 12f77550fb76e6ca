"""The record of every stage, and the one transaction that a promotion ends with."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC
from typing import Any

from ..core.buffer import BufferEntry, Checkup, Health
from ..core.learning import Probe, Source
from ..core.stages import Changes, Cost, Effort, Event, Stage, StageState
from ..core.verdict import Aspect, Check, Fate, Sample, Verdict
from . import articles, buffer, events, retiring, snapshots, superseding
from .database import Database, loaded, now


def latest(database: Database, *states: StageState) -> Stage | None:
    """The newest stage in one of these states, or in any."""
    found = in_state(database, *(states or StageState), limit=1)
    return found[0] if found else None


def in_state(database: Database, *states: StageState, limit: int | None = None) -> list[Stage]:
    """Newest first."""
    # Written out, since binding a list makes DuckDB import pandas, which `siud status` cannot afford.
    names = ", ".join(f"'{state.value}'" for state in states)
    return _select(database, f"state IN ({names})", limit)


def numbered(database: Database, stage: int) -> Stage | None:
    return next(iter(_select(database, f"id = {stage:d}")), None)


def with_versions(database: Database) -> dict[str, tuple[int, str | None]]:
    """Every version ever promoted, oldest first, with its stage and its parent."""
    rows = database.rows("SELECT version, id, parent FROM stages WHERE version IS NOT NULL ORDER BY id")
    return {version: (stage, parent) for version, stage, parent in rows}


def lineage(database: Database, version: str | None) -> dict[str, int]:
    """A version and all that it descends from, newest first, with their stages."""
    known, line = with_versions(database), {}
    while version:
        line[version], version = known[version]
    return line


# What happened before the last promotion or move says nothing of the next stage.
_AFRESH = """id > (SELECT coalesce(max(id), 0) FROM stages WHERE state = 'promoted')
    AND id > (SELECT coalesce(max(after_stage), 0) FROM moves)"""


def since_promotion(database: Database) -> list[Stage]:
    """The last promoted stage and those rejected after it, newest first."""
    rejected = _select(database, f"state = 'rejected' AND {_AFRESH}")
    return rejected + in_state(database, StageState.PROMOTED, limit=1)


def setbacks(database: Database) -> int:
    """How many stages in a row have failed or been rejected."""
    return int(
        database.value(f"SELECT count(*) FROM stages WHERE state IN ('rejected', 'failed') AND {_AFRESH}")
    )


def failures_since(database: Database, stage: int) -> int:
    return int(database.value("SELECT count(*) FROM stages WHERE state = 'failed' AND id >= ?", stage))


def _select(database: Database, where: str, limit: int | None = None) -> list[Stage]:
    rows = database.rows(
        f"""SELECT id, state, started, finished, passages, version, base, revision, verdict, error, effort,
                cost, retired, parent, override, samples
            FROM stages WHERE {where} ORDER BY id DESC LIMIT {limit or "ALL"}"""
    )
    return [_stage(row) for row in rows]


def _stage(row: tuple[Any, ...]) -> Stage:
    number, state, started, finished, passages, version, base, revision, verdict, error, *rest = row
    effort, cost, retired, parent, override, samples = rest
    return Stage(
        number,
        StageState(state),
        started.replace(tzinfo=UTC),
        loaded(finished),
        passages,
        version,
        Source(base, revision) if base else None,
        _verdict(verdict) if verdict else None,
        error,
        Effort(**json.loads(effort)),
        Cost(**json.loads(cost)) if cost else None,
        retired,
        parent,
        override,
        tuple(Sample(**own | {"fate": Fate(own["fate"])}) for own in json.loads(samples or "[]")),
    )


def _verdict(text: str) -> Verdict:
    checks = json.loads(text)["checks"]
    return Verdict(tuple(Check(**check | {"aspect": Aspect(check["aspect"])}) for check in checks))


def _json(record: Effort | Cost | Verdict | Changes) -> str:
    return json.dumps(asdict(record))


def last_number(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(id), 0) FROM stages"))


def begin(database: Database, number: int, passages: int, effort: Effort, parent: str | None) -> None:
    row = {"id": number, "state": "running", "started": now(), "passages": passages, "effort": _json(effort)}
    database.insert("stages", [row | {"parent": parent}])


def abandon(database: Database, stage: int, state: StageState, error: str) -> None:
    sql = "UPDATE stages SET state = ?, finished = ?, error = ?, version = NULL, pending = NULL WHERE id = ?"
    database.rows(sql, state.value, now(), error, stage)


def judge(
    database: Database,
    stage: int,
    base: Source,
    verdict: Verdict,
    cost: Cost,
    samples: Sequence[Sample],
    changes: Changes | None,
) -> None:
    """Write down a verdict, with all that a promotion would change. The last can no longer be forced."""
    drop_offer(database)
    database.rows(
        """UPDATE stages SET base = ?, revision = ?, verdict = ?, cost = ?, samples = ?, pending = ?
           WHERE id = ?""",
        base.name,
        base.revision,
        _json(verdict),
        _json(cost),
        json.dumps([asdict(sample) for sample in samples]),
        changes and _json(changes),
        stage,
    )


def reject(database: Database, stage: int, tried: list[int], missed: list[int]) -> None:
    database.rows("UPDATE stages SET state = 'rejected', finished = ? WHERE id = ?", now(), stage)
    articles.record_attempt(database, tried, [], missed)
    events.add(database, Event.REJECTION, stage, None)


def offered(database: Database) -> Stage | None:
    """The rejected stage that a person can still promote."""
    found = _select(database, "state = 'rejected' AND pending IS NOT NULL")
    return found[0] if found else None


def drop_offer(database: Database) -> None:
    if database.value("UPDATE stages SET pending = NULL WHERE state = 'rejected' AND pending IS NOT NULL"):
        # It holds the text of the passages that slipped.
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def announce(database: Database, stage: int, version: str, override: str | None = None) -> None:
    """Write down a promotion before any of it happens, so that it can be finished after a crash."""
    sql = "UPDATE stages SET state = 'promoting', version = ?, override = ? WHERE id = ?"
    database.rows(sql, version, override, stage)


def conclude(database: Database, stage: int) -> None:
    ((version, override, text),) = database.rows(
        "SELECT version, override, pending FROM stages WHERE id = ?", stage
    )
    pending = json.loads(text)
    learned = [BufferEntry(**entry) for entry in pending["learned"]]
    checkups = [Checkup(**row | {"health": Health(row["health"])}) for row in pending["checkups"]]
    ids = [entry.passage for entry in learned]
    # The rejection has counted a forced stage's try.
    tried = [] if override else pending["tried"]
    with database.transaction():
        database.rows(
            """UPDATE stages SET state = 'promoted', finished = coalesce(finished, ?), retired = ?,
                   pending = NULL WHERE id = ?""",
            now(),
            len(pending["retired"]),
            stage,
        )
        articles.record_attempt(database, tried, ids, sorted(set(tried) - set(ids)))
        buffer.record_checkups(database, version, checkups)
        buffer.shorten_rests(database, pending["longest_rest"])
        buffer.add_entries(database, stage, version, learned)
        buffer.replace_probes(database, [Probe(**probe) for probe in pending["probes"]])
        retiring.retire(database, pending["retired"])
        superseding.record(database, stage, pending.get("cleared", []))
        superseding.sweep(database)
        buffer.record_retention(database, stage)
        snapshots.take(database, version)
        events.add(database, Event.PROMOTION, stage, version)
