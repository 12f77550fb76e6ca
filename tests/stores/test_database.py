import subprocess
import sys
from datetime import UTC, datetime

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siud.core.articles import Cut, Document
from siud.core.errors import StoreError
from siud.core.text import clean
from siud.stores import adding, articles, integrity, queue
from siud.stores.database import Database, migrate, open_database, shipped_migrations


def in_memory():
    database = Database(duckdb.connect())
    migrate(database, shipped_migrations())
    return database


def add(database, *texts, **fields):
    batch = [(Document(text, **fields), [Cut(part, "today") for part in text.split("\n")]) for text in texts]
    return adding.add_articles(database, batch)


def test_a_later_migration_is_applied_once_and_keeps_the_data():
    database = in_memory()
    add(database, "Kept.")
    for _ in range(2):
        migrate(database, [*shipped_migrations(), "ALTER TABLE articles ADD COLUMN extra INTEGER DEFAULT 7"])
    assert database.rows("SELECT text, extra FROM articles") == [("Kept.", 7)]


def test_a_migration_that_fails_leaves_nothing():
    database = in_memory()
    with pytest.raises(duckdb.Error):
        migrate(database, [*shipped_migrations(), "DROP TABLE feeds; SELECT nonsense"])
    assert database.rows("SELECT * FROM feeds") == []
    assert database.value("SELECT max(number) FROM migrations") == len(shipped_migrations())


def test_a_newer_format_is_refused(home):
    with open_database(home.database) as database:
        database.rows("INSERT INTO migrations VALUES (99)")
    with pytest.raises(StoreError, match="upgrade siud"), open_database(home.database):
        pass


def test_another_programs_lock_is_waited_out(home):
    hold = "import duckdb, sys, time; c = duckdb.connect(sys.argv[1]); print(flush=True); time.sleep(0.5)"
    with subprocess.Popen([sys.executable, "-c", hold, home.database], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with open_database(home.database) as database:
            assert queue.backlog(database).passages == 0


def test_deleted_text_is_gone_from_the_disk(home):
    def on_disk():
        return b"".join(file.read_bytes() for file in home.state.iterdir())

    with open_database(home.database) as database:
        adding.add_articles(database, [(Document("Zanzibar's secret", skip="test"), [])])
        add(database, "Still queued.")
    assert b"Zanzibar" in on_disk()
    with open_database(home.database) as database:
        articles.delete_unlearned_text(database, datetime.now(UTC))
    assert b"Zanzibar" not in on_disk()
    with open_database(home.database) as database:
        assert [article.text for article in articles.list_articles(database)] == [None, "Still queued."]
        assert database.value("SELECT count(*) FROM unscrubbed") == 0


def test_two_texts_with_one_id_are_both_kept(database):
    add(database, "One.", "Two.", id="7")
    add(database, "Three.", "One.", id="7")
    stored = articles.list_articles(database)
    assert [article.text for article in stored] == ["One.", "Two.", "Three."]
    assert stored[0].id == "7"
    assert integrity.problems(database) == []


def test_a_passage_that_two_articles_share_is_queued_once(database):
    assert add(database, "One.\nSubscribe.", "Two.\nSubscribe.", "Subscribe.\nOne.") == {
        "queued": 2,
        "skipped": 1,
    }
    assert [p.text for p in queue.next_passages(database, 9)] == [
        "One. [today]",
        "Subscribe. [today]",
        "Two. [today]",
    ]


TEXTS = st.one_of(
    st.sampled_from(["'); DROP TABLE articles; --", "$1 ?", "NULL"]), st.text(max_size=8).map(clean)
)


@given(st.lists(st.lists(TEXTS.filter(str.isascii).filter(bool), max_size=4), max_size=3))
def test_any_text_is_stored_once_and_as_it_is(batches):
    database = in_memory()
    for batch in batches * 2:
        add(database, *batch)
    first = {}
    for text in (text for batch in batches for text in batch):
        first.setdefault("".join(text.split()), text)
    assert [article.text for article in articles.list_articles(database)] == list(first.values())
    assert integrity.problems(database) == []
