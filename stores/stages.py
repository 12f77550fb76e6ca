"""The record of every stage, and the one transaction that a promotion ends with."""

import json
from dataclasses import asdict
from datetime import UTC

from ..core.learning import BufferEntry, Probe, Source
from ..core.stages import Changes, Stage, StageState
from ..core.verdict import Aspect, Check, Verdict
from . import articles, buffer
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
        f"""SELECT id, state, started, finished, passages, version, base, revision, verdict, error
            FROM stages WHERE state IN ({names}) ORDER BY id DESC LIMIT {limit or "ALL"}"""
    )
    return [
        Stage(
            number,
            StageState(state),
            started.replace(tzinfo=UTC),
            loaded(finished),
            passages,
            version,
            Source(base, revision) if base else None,
            _verdict(verdict) if verdict else None,
            error,
        )
        for number, state, started, finished, passages, version, base, revision, verdict, error in rows
    ]


def _verdict(text: str) -> Verdict:
    checks = json.loads(text)["checks"]
    return Verdict(tuple(Check(**check | {"aspect": Aspect(check["aspect"])}) for check in checks))


def begin(database: Database, passages: int) -> int:
    number = int(database.value("SELECT coalesce(max(id), 0) + 1 FROM stages"))
    database.insert("stages", [{"id": number, "state": "running", "started": now(), "passages": passages}])
    return number


def abandon(database: Database, stage: int, state: StageState, error: str) -> None:
    sql = "UPDATE stages SET state = ?, finished = ?, error = ?, version = NULL, pending = NULL WHERE id = ?"
    database.rows(sql, state.value, now(), error, stage)


def reject(database: Database, stage: int, verdict: Verdict, tried: list[int], missed: list[int]) -> None:
    with database.transaction():
        sql = "UPDATE stages SET state = 'rejected', finished = ?, verdict = ? WHERE id = ?"
        database.rows(sql, now(), json.dumps(asdict(verdict)), stage)
        articles.record_attempt(database, tried, [], missed)


def announce(
    database: Database, stage: int, version: str, base: Source, verdict: Verdict, changes: Changes
) -> None:
    """Write down a promotion before any of it happens, so that it can be finished after a crash."""
    database.rows(
        """UPDATE stages SET state = 'promoting', version = ?, base = ?, revision = ?, verdict = ?,
               pending = ? WHERE id = ?""",
        version,
        base.name,
        base.revision,
        json.dumps(asdict(verdict)),
        json.dumps(asdict(changes)),
        stage,
    )


def conclude(database: Database, stage: int) -> None:
    pending = json.loads(database.value("SELECT pending FROM stages WHERE id = ?", stage))
    learned = [BufferEntry(**entry) for entry in pending["learned"]]
    ids = [entry.passage for entry in learned]
    with database.transaction():
        articles.record_attempt(database, pending["tried"], ids, sorted(set(pending["tried"]) - set(ids)))
        buffer.record_health(
            database, {int(p): text for p, text in pending["slipped"].items()}, pending["lost"]
        )
        buffer.add_entries(database, stage, learned)
        buffer.replace_probes(database, [Probe(**probe) for probe in pending["probes"]])
        database.rows(
            "UPDATE stages SET state = 'promoted', finished = ?, pending = NULL WHERE id = ?", now(), stage
        )
