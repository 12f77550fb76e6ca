"""The replay buffer and the probes: what is kept of learned passages once their text is gone."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ..core.buffer import BufferEntry, Checkup, Due, Health
from ..core.learning import Probe
from .database import Database, now

# The buffer's clock is the number of promotions: only training wears a passage down.
_CLOCK = "(SELECT count(*) FROM stages WHERE state = 'promoted')"
LIVE = "health IN ('held', 'slipped')"
_IS_DUE = f"""(health = 'slipped' OR checked + "interval" <= {_CLOCK} + 1)"""


@dataclass(frozen=True)
class BufferSummary:
    questions: int
    """Of the passages that are not retired."""
    ratio: float | None
    """Tokens of the stored questions, over those of the distinct examples that they stand for."""
    text_ratio: float | None
    """The same tokens, over those of the passages."""
    held: int
    slipped: int
    lost: int
    retired: int
    due: int
    """At the next stage."""
    load: float
    """The checks that a stage needs on average, to keep every passage to its interval."""


@dataclass(frozen=True)
class Extras:
    """What is stored beside the questions."""

    probes: int
    probe_characters: int
    with_text: int


_SUMMARY = f"""count(*) FILTER (health != 'retired'),
    sum(question_tokens) FILTER (health != 'retired') / sum(example_tokens) FILTER (health != 'retired'),
    sum(question_tokens) FILTER (health != 'retired') / sum(text_tokens) FILTER (health != 'retired'),
    {", ".join(f"count(*) FILTER (health = '{health}')" for health in Health)},
    count(*) FILTER ({LIVE} AND {_IS_DUE}), coalesce(sum(1 / "interval") FILTER ({LIVE}), 0)"""


def taken_up(database: Database, chosen: str, *values: object) -> list[Due]:
    """`chosen` is a query, never from outside, for rows of the buffer."""
    rows = database.rows(
        f"""SELECT passage, question, fingerprint, text_tokens, question_tokens, example_tokens,
                streak, seen_in, text
            FROM ({chosen}) AS chosen JOIN passages ON passage = id ORDER BY passage""",
        *values,
    )
    return [Due(BufferEntry(*entry), streak, seen_in, text) for *entry, streak, seen_in, text in rows]


def due(
    database: Database, budget: int, leaving: Sequence[int], *, early: bool, first: Sequence[int] = ()
) -> list[Due]:
    """These, those that slipped, then the longest overdue. With `early`, those not yet due too."""
    chosen = f"""SELECT * FROM buffer WHERE {LIVE} AND ($1 OR {_IS_DUE} OR passage IN $2)
        AND passage NOT IN $3
                 ORDER BY passage NOT IN $2, health != 'slipped', checked + "interval", streak, passage
                 LIMIT $4"""
    return taken_up(database, chosen, early, [0, *first], list(leaving), budget)


def entries(database: Database) -> list[BufferEntry]:
    return [old.entry for old in taken_up(database, "SELECT * FROM buffer WHERE health != 'retired'")]


def questions(database: Database) -> list[str]:
    """A lost passage's too, since its text may be given back."""
    return database.column("SELECT question FROM buffer WHERE health != 'retired'")


def probes(database: Database) -> list[Probe]:
    sql = "SELECT passage, question, answer, fingerprint, when_new FROM probes ORDER BY passage, question"
    return [Probe(*row) for row in database.rows(sql)]


def longest_probed(database: Database) -> int:
    """The most tokens of a passage that has a probe."""
    sql = "SELECT coalesce(max(text_tokens), 0) FROM buffer WHERE passage IN (SELECT passage FROM probes)"
    return int(database.value(sql))


def replace_probes(database: Database, kept: Sequence[Probe]) -> None:
    database.rows("DELETE FROM probes")
    database.insert("probes", [asdict(probe) for probe in kept])


def add_entries(database: Database, stage: int, version: str, learned: Sequence[BufferEntry]) -> None:
    clock = database.value(f"SELECT {_CLOCK}")
    fresh = {
        "stage": stage,
        "health": "held",
        "seen_in": version,
        "checked": clock,
        "streak": 0,
        "interval": 1,
    }
    database.insert("buffer", [asdict(entry) | fresh for entry in learned])


def record_checkups(database: Database, version: str, checkups: Sequence[Checkup]) -> None:
    """What the promoted model does not regenerate gets its text back, until a later one does."""
    if not checkups:
        return
    database.rows(
        f"""UPDATE buffer SET health = found.health, streak = found.streak, "interval" = found.next,
                checked = {_CLOCK}, seen_in = if(found.health = 'held', ?, seen_in)
            FROM (SELECT unnest(?) AS passage, unnest(?) AS health, unnest(?) AS streak, unnest(?) AS next)
                AS found
            WHERE buffer.passage = found.passage""",
        version,
        [checkup.passage for checkup in checkups],
        [checkup.health.value for checkup in checkups],
        [checkup.streak for checkup in checkups],
        [checkup.interval for checkup in checkups],
    )
    for checkup in checkups:
        if checkup.text is not None:
            database.rows("UPDATE passages SET text = ? WHERE id = ?", checkup.text, checkup.passage)


def shorten_rests(database: Database, longest: int) -> None:
    database.rows('UPDATE buffer SET "interval" = $1 WHERE "interval" > $1', longest)


def delete_learned_text(database: Database, keep_stages: int) -> None:
    """Of passages that the current version regenerates, once so many later stages have been promoted."""
    with database.transaction():
        deleted = database.value(
            f"""UPDATE passages SET text = NULL WHERE text IS NOT NULL AND id IN (
                    SELECT passage FROM buffer WHERE health = 'held' AND checked = {_CLOCK} AND stage IN (
                        SELECT id FROM stages WHERE state = 'promoted' ORDER BY id DESC OFFSET ?))""",
            keep_stages,
        )
        deleted += database.value(
            """UPDATE articles SET text = NULL WHERE state IN ('learned', 'retired') AND text IS NOT NULL
               AND id NOT IN (SELECT article FROM passages WHERE text IS NOT NULL)"""
        )
        if deleted:
            database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def record_retention(database: Database, stage: int) -> None:
    database.rows(
        """INSERT INTO retention SELECT ?, stage, count(*) FILTER (health = 'held'), count(*) FROM buffer
           WHERE health != 'retired' GROUP BY stage""",
        stage,
    )


def summary(database: Database) -> BufferSummary:
    return BufferSummary(*database.rows(f"SELECT {_SUMMARY} FROM buffer")[0])


def by_stage(database: Database) -> dict[int, BufferSummary]:
    rows = database.rows(f"SELECT stage, {_SUMMARY} FROM buffer GROUP BY stage ORDER BY stage")
    return {stage: BufferSummary(*row) for stage, *row in rows}


def extras(database: Database) -> Extras:
    (row,) = database.rows(
        """SELECT count(*), coalesce(sum(length(question) + length(answer)), 0),
               (SELECT count(text) FROM passages WHERE state = 'learned') FROM probes"""
    )
    return Extras(*row)
