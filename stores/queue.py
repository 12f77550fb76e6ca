"""The queued passages: which go first, which are dropped when news comes too fast, and whether any start."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from ..core.articles import Passage
from .articles import settle
from .database import Database, loaded, now
from .superseding import PENDING, STUBBORN

# After so many verdicts a passage may be their cause, and it is kept apart from the others.
SUSPECT_TRIES = 2
# Each passage counts as so much older than the one before it, so that a day's leads go before its details.
PLACE_AGE = timedelta(hours=12)
_LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Backlog:
    passages: int
    since: datetime | None
    """When the article that has waited longest was queued."""
    dropped: int
    """Passages, ever."""
    paused: datetime | None
    withdrawn: int = 0
    """Superseded passages that a stage is still to take from the model."""
    retracted: int = 0
    """Those of them that nothing replaces."""
    stubborn: int = 0
    """Those that stages have given up on."""

    @property
    def work(self) -> bool:
        return bool(self.passages or self.withdrawn)


def urgency(published: datetime | None, place: int) -> datetime:
    """Of a feed's passage. A date that is still to come counts for no more than today's."""
    arrived = datetime.now(UTC)
    return max(_LONG_AGO, min(published or arrived, arrived)) - place * PLACE_AGE


def put_first(database: Database, bodies: Sequence[str]) -> None:
    """A user has asked for these, so they are not dropped though a feed brought them first."""
    if bodies:
        database.rows(
            """UPDATE passages SET urgency = NULL
               WHERE state = 'queued' AND urgency IS NOT NULL AND body_fingerprint IN ?""",
            list(bodies),
        )


def backlog(database: Database) -> Backlog:
    ((passages, dropped, since, paused),) = database.rows(
        """SELECT count(*) FILTER (state = 'queued'), count(*) FILTER (state = 'dropped'),
               (SELECT min(changed) FROM articles WHERE state = 'queued'), (SELECT min(since) FROM paused)
           FROM passages"""
    )
    (counts,) = database.rows(
        f"""SELECT count(*) FILTER ({PENDING}), count(*) FILTER ({PENDING} AND successor IS NULL),
                count(*) FILTER ({STUBBORN})
            FROM withdrawn JOIN (SELECT id, article FROM passages) ON passage = id
                JOIN supersessions USING (article)"""
    )
    return Backlog(passages, loaded(since), dropped, loaded(paused), *counts)


def set_paused(database: Database, paused: bool) -> bool:
    """Returns whether that is a change."""
    if not paused:
        return bool(database.value("DELETE FROM paused"))
    return bool(database.value("INSERT INTO paused SELECT ? WHERE NOT EXISTS (SELECT * FROM paused)", now()))


def count_unlearned(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM passages WHERE state IN ('queued', 'failed')"))


def all_tried(database: Database) -> bool:
    return not database.value("SELECT count(*) FROM passages WHERE state = 'queued' AND tries = 0")


def next_passages(database: Database, budget: int) -> list[Passage]:
    """The most urgent, but what has been tried waits for what has not: it must not block the queue."""
    sql = """SELECT id, article, text, tries >= ? FROM passages WHERE state = 'queued'
             ORDER BY tries, urgency DESC NULLS FIRST, id LIMIT ?"""
    rows = database.rows(sql, SUSPECT_TRIES, budget)
    return [Passage(*row) for *row, suspect in rows if suspect == rows[0][-1]]


def holds(database: Database, passages: Sequence[Passage]) -> bool:
    sql = "SELECT id, article, text FROM passages WHERE state = 'queued' AND id IN ?"
    return {Passage(*row) for row in database.rows(sql, [p.id for p in passages])} == set(passages)


def trim(database: Database, most: int) -> int:
    """Drop the feeds' least urgent passages beyond so many. Not while a stage may have chosen them."""
    with database.transaction():
        dropped = database.value(
            """UPDATE passages SET state = 'dropped', text = NULL WHERE id IN (
                   SELECT id FROM passages WHERE state = 'queued' AND urgency IS NOT NULL
                   ORDER BY urgency DESC, id OFFSET ?)
               AND NOT EXISTS (SELECT * FROM stages WHERE state = 'running')""",
            most,
        )
        if dropped:
            settle(database)
    return int(dropped)
