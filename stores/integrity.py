"""What must be true of the database."""

from ..core.text import fingerprint
from .database import Database

# Each query finds the rows that break a rule.
_RULES = {
    "articles stored twice": "SELECT id FROM articles GROUP BY id HAVING count(*) > 1",
    "passages of no article": "SELECT id FROM passages WHERE article NOT IN (SELECT id FROM articles)",
    "queued passages with no text": "SELECT id FROM passages WHERE state = 'queued' AND text IS NULL",
    "queued articles with no queued passage": """
        SELECT id FROM articles WHERE state = 'queued'
        AND id NOT IN (SELECT article FROM passage_states WHERE state = 'queued')""",
    "learned articles with a passage that is queued or has failed": """
        SELECT id FROM articles WHERE state = 'learned'
        AND id IN (SELECT article FROM passage_states WHERE state IN ('queued', 'failed'))""",
    "learned passages with no stored question": """
        SELECT id FROM passages WHERE state = 'learned' AND id NOT IN (SELECT passage FROM buffer)""",
    "stored questions of no learned passage": """
        SELECT passage FROM buffer WHERE (passage, if(health = 'retired', health, 'learned')) NOT IN (
            SELECT (id, state) FROM passages)""",
    "stored questions of no promoted stage": """
        SELECT passage FROM buffer WHERE stage NOT IN (SELECT id FROM stages WHERE state = 'promoted')""",
    "slipped passages with no text": """
        SELECT id FROM passages JOIN buffer ON passage = id WHERE health = 'slipped' AND text IS NULL""",
    "passages that outlive their superseded article": """
        SELECT id FROM passages WHERE state != 'superseded' AND article IN (SELECT article
            FROM supersessions)""",
    "facts of no conversation of their user": """
        SELECT id FROM facts WHERE (conversation, "user") NOT IN (SELECT (id, "user") FROM conversations)""",
    "turns of a conversation that is over": """
        SELECT conversation FROM turns WHERE conversation NOT IN (
            SELECT id FROM conversations WHERE state IN ('open', 'closed'))""",
    "probes of no learned passage": """
        SELECT passage FROM probes WHERE passage NOT IN (
            SELECT passage FROM buffer WHERE health != 'retired')""",
}
_TEXTS = {
    "articles whose text has changed": "SELECT id, text, fingerprint FROM articles WHERE text IS NOT NULL",
    "passages whose text has changed": """
        SELECT id, text, fingerprint FROM passages JOIN buffer ON passage = id WHERE text IS NOT NULL""",
}


def is_empty(database: Database) -> bool:
    return not any(
        database.value(f"SELECT count(*) FROM {table}") for table in ("feeds", "articles", "conversations")
    )


def problems(database: Database) -> list[str]:
    # Reading every value makes DuckDB verify every block's checksum.
    for table in database.column("SELECT table_name FROM duckdb_tables()"):
        database.rows(f'SELECT max(hash(COLUMNS(*))) FROM "{table}"')
    broken = {rule: database.column(sql) for rule, sql in _RULES.items()}
    for rule, sql in _TEXTS.items():
        broken[rule] = [name for name, text, mark in database.rows(sql) if fingerprint(text) != mark]
    return [f"the database has {rule}: {len(ids)}, such as {ids[0]}" for rule, ids in broken.items() if ids]
