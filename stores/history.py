"""All stages at a glance: their counts, what each learned, and how that stood after each promotion."""

from dataclasses import dataclass
from datetime import datetime

from .database import Database, loaded

MOST_TITLES = 6


@dataclass(frozen=True)
class Titles:
    first: list[tuple[str, str | None]]
    """Each with its link."""
    count: int


@dataclass(frozen=True)
class Standing:
    """Of a run of stages' passages, after one later stage."""

    stage: int
    first_learned_in: int
    held: int
    passages: int


def stage_counts(database: Database) -> dict[str, int]:
    """By their verdicts, whatever a person did since, so that no count ever falls."""
    sql = """SELECT CASE WHEN override IS NOT NULL THEN 'rejected'
                 WHEN state = 'undone' THEN 'promoted' ELSE state END,
                 count(*) FROM stages GROUP BY ALL"""
    counts = dict(database.rows(sql))
    return {result: counts.get(result, 0) for result in ("promoted", "rejected", "failed", "interrupted")}


def last_promotion(database: Database) -> datetime | None:
    return loaded(database.value("SELECT max(finished) FROM stages WHERE version IS NOT NULL"))


def titles(database: Database) -> dict[int, Titles]:
    """By stage, of the articles that the current version has from it."""
    rows = database.rows(
        f"""SELECT stage, list((coalesce(title, url, 'article ' || id), url)
            ORDER BY number)[:{MOST_TITLES}], count(*)
            FROM (SELECT DISTINCT stage, article FROM buffer JOIN passages ON passage = id)
            JOIN articles ON article = id GROUP BY stage"""
    )
    return {stage: Titles(first, count) for stage, first, count in rows}


def retention(database: Database, after: list[int], starts: list[int]) -> list[Standing]:
    """After each of these stages, for the runs of stages that begin with `starts`."""
    rows = database.rows(
        """SELECT stage, first, sum(held), sum(passages)
           FROM (SELECT * FROM retention WHERE stage IN ?) ASOF JOIN (SELECT unnest(?) AS first)
               ON learned_in >= first
           GROUP BY ALL""",
        after,
        starts,
    )
    return [Standing(*row) for row in rows]
