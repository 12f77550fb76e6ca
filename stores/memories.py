"""Each user's conversations and facts. Every query names its user, or a conversation that is one user's."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from ..core.memory import Conversation, Fact, Kept, Turn, Update
from .database import Database, now, stored


def _numbers(database: Database, of: str, count: int) -> range:
    last = database.value(f"SELECT {of} FROM last_numbers")
    database.rows(f"UPDATE last_numbers SET {of} = ?", last + count)
    return range(last + 1, last + count + 1)


def add_turn(database: Database, user: str, turn: Turn, *, opens: bool) -> None:
    """To the user's open conversation. With none, it opens one or is dropped."""
    with database.transaction():
        sql = """UPDATE conversations SET last_turn = ? WHERE "user" = ? AND state = 'open' RETURNING id"""
        if not (found := database.column(sql, now(), user)) and opens:
            found = list(_numbers(database, "conversation", 1))
            sql = "INSERT INTO conversations VALUES (?, ?, 'open', ?, 0, NULL)"
            database.rows(sql, found[0], user, now())
        for number in found:
            sql = """INSERT INTO turns SELECT $1, coalesce(max(place), 0) + 1, $2, $3 FROM turns
                     WHERE conversation = $1"""
            database.rows(sql, number, str(turn.speaker), turn.text)


def close(database: Database, user: str) -> None:
    database.rows("""UPDATE conversations SET state = 'closed' WHERE "user" = ? AND state = 'open'""", user)


def close_idle(database: Database, since: datetime) -> None:
    """A time that is still to come means that the clock was set back."""
    sql = "UPDATE conversations SET state = 'closed' WHERE state = 'open' AND last_turn NOT BETWEEN ? AND ?"
    database.rows(sql, stored(since), now())


def waiting_users(database: Database) -> list[str]:
    return database.column("""SELECT DISTINCT "user" FROM conversations WHERE state = 'closed' ORDER BY 1""")


def next_closed(database: Database, user: str) -> Conversation | None:
    """The oldest: out of order, an old fact would replace a newer one."""
    sql = """SELECT id, tries, error FROM conversations WHERE "user" = ? AND state = 'closed'
        ORDER BY id LIMIT 1"""
    for number, tries, error in database.rows(sql, user):
        turns = database.rows("SELECT speaker, text FROM turns WHERE conversation = ? ORDER BY place", number)
        return Conversation(number, user, tuple(Turn(*turn) for turn in turns), tries, error)
    return None


def kept(database: Database, user: str) -> list[Kept]:
    """Oldest first, with those that are replaced or removed."""
    rows = database.rows(
        """SELECT facts.id, speaker, text, replaced, conversation, last_turn, ended_in
           FROM facts JOIN conversations ON conversation = conversations.id
           WHERE facts."user" = ? ORDER BY facts.id""",
        user,
    )
    return [
        Kept(Fact(number, speaker, text, tuple(replaced)), conversation, at.replace(tzinfo=UTC), ended)
        for number, speaker, text, replaced, conversation, at, ended in rows
    ]


def facts(database: Database, user: str) -> tuple[Fact, ...]:
    return tuple(one.fact for one in kept(database, user) if one.ended_in is None)


def conclude(database: Database, conversation: Conversation, update: Update, state: str = "noted") -> None:
    """Its text goes in the same transaction."""
    number, user = conversation.id, conversation.user
    with database.transaction():
        for fact in update.ended:
            database.rows('UPDATE facts SET ended_in = ? WHERE id = ? AND "user" = ?', number, fact, user)
        for own, new in zip(_numbers(database, "fact", len(update.added)), update.added, strict=True):
            sql = "INSERT INTO facts VALUES (?, ?, ?, ?, ?, ?, NULL)"
            database.rows(sql, own, user, new.speaker, new.text, number, list(new.replaced))
        database.rows("UPDATE conversations SET state = ?, error = NULL WHERE id = ?", state, number)
        database.rows("DELETE FROM turns WHERE conversation = ?", number)
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def record_failure(database: Database, conversation: Conversation, error: str, *, counts: bool) -> None:
    sql = "UPDATE conversations SET error = ?, tries = tries + ? WHERE id = ?"
    database.rows(sql, error, int(counts), conversation.id)


def forget_user(database: Database, user: str) -> int:
    """Returns how many facts were held."""
    with database.transaction():
        count = len(facts(database, user))
        database.rows(
            'DELETE FROM turns WHERE conversation IN (SELECT id FROM conversations WHERE "user" = ?)', user
        )
        database.rows('DELETE FROM facts WHERE "user" = ?', user)
        database.rows('DELETE FROM conversations WHERE "user" = ?', user)
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())
    return count


def forget_facts(database: Database, user: str, ids: Sequence[int], tells: Callable[[str], bool]) -> None:
    """With the turns, not yet noted, that would bring them back."""
    with database.transaction():
        database.rows('DELETE FROM facts WHERE "user" = ? AND id IN ?', user, list(ids))
        sql = (
            "SELECT conversation, place, text FROM turns JOIN conversations "
            'ON conversation = id WHERE "user" = ?'
        )
        for conversation, place, text in database.rows(sql, user):
            if tells(text):
                database.rows("DELETE FROM turns WHERE conversation = ? AND place = ?", conversation, place)
        database.rows("INSERT INTO unscrubbed VALUES (?)", now())


def is_scrubbed(database: Database) -> bool:
    return not database.value("SELECT count(*) FROM unscrubbed")
