"""The replay buffer and the probes: what is kept of learned passages once their text is gone."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from ..core.learning import BufferEntry, Probe
from .database import Database, now


@dataclass(frozen=True)
class BufferSummary:
    questions: int
    ratio: float | None
    """Tokens of the stored questions, over those of the distinct examples that they stand for."""
    text_ratio: float | None
    """The same tokens, over those of the passages."""
    probes: int
    probe_characters: int
    with_text: int
    slipped: int
    lost: int


def entries(database: Database) -> list[BufferEntry]:
    sql = """SELECT passage, question, fingerprint, text_tokens, question_tokens, example_tokens
             FROM buffer ORDER BY passage"""
    return [BufferEntry(*row) for row in database.rows(sql)]


def kept_text(database: Database) -> dict[int, str]:
    return dict(database.rows("SELECT id, text FROM passages WHERE state = 'learned' AND text IS NOT NULL"))


def probes(database: Database) -> list[Probe]:
    sql = "SELECT passage, question, answer, fingerprint FROM probes ORDER BY passage, question"
    return [Probe(*row) for row in database.rows(sql)]


def replace_probes(database: Database, kept: Sequence[Probe]) -> None:
    database.rows("DELETE FROM probes")
    database.insert("probes", [asdict(probe) for probe in kept])


def add_entries(database: Database, stage: int, learned: Sequence[BufferEntry]) -> None:
    database.insert("buffer", [asdict(entry) | {"stage": stage, "health": "held"} for entry in learned])


def record_health(database: Database, slipped: Mapping[int, str], lost: Sequence[int]) -> None:
    """What the promoted model does not regenerate gets its text back, until a later one does."""
    database.rows(
        """UPDATE buffer SET health =
               CASE WHEN passage IN ? THEN 'slipped' WHEN passage IN ? THEN 'lost' ELSE 'held' END""",
        list(slipped),
        list(lost),
    )
    for passage, text in slipped.items():
        database.rows("UPDATE passages SET text = ? WHERE id = ?", text, passage)


def delete_learned_text(database: Database, keep_stages: int) -> None:
    """Of passages that the current version regenerates, once so many later stages have been promoted."""
    with database.transaction():
        deleted = database.value(
            """UPDATE passages SET text = NULL WHERE text IS NOT NULL AND id IN (
                   SELECT passage FROM buffer WHERE health = 'held' AND stage IN (
                       SELECT id FROM stages WHERE state = 'promoted' ORDER BY id DESC OFFSET ?))""",
            keep_stages,
        )
        deleted += database.value(
            """UPDATE articles SET text = NULL WHERE state = 'learned' AND text IS NOT NULL
               AND id NOT IN (SELECT article FROM passages WHERE text IS NOT NULL)"""
        )
        if deleted:
            database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def summary(database: Database) -> BufferSummary:
    (row,) = database.rows(
        """SELECT count(*),
                  sum(question_tokens) / sum(example_tokens),
                  sum(question_tokens) / sum(text_tokens),
                  (SELECT count(*) FROM probes),
                  (SELECT coalesce(sum(length(question) + length(answer)), 0) FROM probes),
                  (SELECT count(text) FROM passages WHERE state = 'learned'),
                  count(*) FILTER (health = 'slipped'),
                  count(*) FILTER (health = 'lost')
           FROM buffer"""
    )
    return BufferSummary(*row)
