"""The record of every stage, and the one transaction that a promotion ends with."""

import json
from dataclasses import asdict
from datetime import UTC
from typing import Any

from ..core.buffer import BufferEntry, Checkup, Health
from ..core.learning import Probe, Source
from ..core.stages import Changes, Cost, Effort, Stage, StageState
from ..core.verdict import Aspect, Check, Verdict
from . import articles, buffer, retiring
from .database import Database, loaded, now


def latest(database: Database, *states: StageState) -> Stage | None:
    """The newest stage in one of these states, or in any."""
    found = in_state(database, *(states or StageState), limit=1)
    return found[0] if found else None


def in_state(database: Database, *states: StageState, limit: int | None = None) -> list[Stage]:
    """Newest first."""
    # Written out, since binding a list makes DuckDB import pandas, which `siud status` cannot afford.
    names = ", ".join(f"'{state.value}'" for state in states)
    rows = database.rows(
        f"""SELECT id, state, started, finished, passages, version, base, revision, verdict, error, effort,
                cost, retired FROM stages WHERE state IN ({names}) ORDER BY id DESC LIMIT {limit or "ALL"}"""
    )
    return [_stage(row) for row in rows]


def since_promotion(database: Database) -> list[Stage]:
    """The last promoted stage and those rejected after it, newest first."""
    count = database.value(
        """SELECT count(*) FROM stages WHERE state = 'rejected'
           AND id > (SELECT coalesce(max(id), 0) FROM stages WHERE state = 'promoted')"""
    )
    return in_state(database, StageState.PROMOTED, StageState.REJECTED, limit=count + 1)


def _stage(row: tuple[Any, ...]) -> Stage:
    number, state, started, finished, passages, version, base, revision, verdict, error, *rest = row
    effort, cost, retired = rest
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
    )


def _verdict(text: str) -> Verdict:
    checks = json.loads(text)["checks"]
    return Verdict(tuple(Check(**check | {"aspect": Aspect(check["aspect"])}) for check in checks))


def _json(record: Effort | Cost | Verdict | Changes) -> str:
    return json.dumps(asdict(record))


def begin(database: Database, passages: int, effort: Effort) -> int:
    number = int(database.value("SELECT coalesce(max(id), 0) + 1 FROM stages"))
    row = {"id": number, "state": "running", "started": now(), "passages": passages, "effort": _json(effort)}
    database.insert("stages", [row])
    return number


def abandon(database: Database, stage: int, state: StageState, error: str) -> None:
    sql = "UPDATE stages SET state = ?, finished = ?, error = ?, version = NULL, pending = NULL WHERE id = ?"
    database.rows(sql, state.value, now(), error, stage)


def reject(
    database: Database, stage: int, verdict: Verdict, cost: Cost, tried: list[int], missed: list[int]
) -> None:
    with database.transaction():
        sql = "UPDATE stages SET state = 'rejected', finished = ?, verdict = ?, cost = ? WHERE id = ?"
        database.rows(sql, now(), _json(verdict), _json(cost), stage)
        articles.record_attempt(database, tried, [], missed)


def announce(
    database: Database, stage: int, version: str, base: Source, verdict: Verdict, cost: Cost, changes: Changes
) -> None:
    """Write down a promotion before any of it happens, so that it can be finished after a crash."""
    database.rows(
        """UPDATE stages SET state = 'promoting', version = ?, base = ?, revision = ?, verdict = ?, cost = ?,
               pending = ? WHERE id = ?""",
        version,
        base.name,
        base.revision,
        _json(verdict),
        _json(cost),
        _json(changes),
        stage,
    )


def conclude(database: Database, stage: int) -> None:
    ((version, text),) = database.rows("SELECT version, pending FROM stages WHERE id = ?", stage)
    pending = json.loads(text)
    learned = [BufferEntry(**entry) for entry in pending["learned"]]
    checkups = [Checkup(**row | {"health": Health(row["health"])}) for row in pending["checkups"]]
    ids = [entry.passage for entry in learned]
    with database.transaction():
        sql = "UPDATE stages SET state = 'promoted', finished = ?, retired = ?, pending = NULL WHERE id = ?"
        database.rows(sql, now(), len(pending["retired"]), stage)
        articles.record_attempt(database, pending["tried"], ids, sorted(set(pending["tried"]) - set(ids)))
        buffer.record_checkups(database, version, checkups)
        buffer.add_entries(database, stage, version, learned)
        buffer.replace_probes(database, [Probe(**probe) for probe in pending["probes"]])
        retiring.retire(database, pending["retired"])
