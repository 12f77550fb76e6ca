"""One turn of a conversation that is remembered."""

from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from ..core.errors import TooLongError
from ..core.learning import Prompt
from ..core.memory import Party, Turn
from ..core.reply import Ended, Sampling
from ..core.text import printable
from ..memory.recall import MOST_WORDS, reminded
from ..stores import memories
from ..stores.home import Home
from .access import opened

if TYPE_CHECKING:
    from ..engine.speaker import Pieces, Speaker


def chat_reply(
    home: Home,
    speaker: "Speaker",
    user: str,
    prompt: Prompt,
    sampling: Sampling,
    limit: int | None = None,
    stops: Sequence[str] = (),
) -> "Pieces":
    """The user's turn is stored before the reply begins. Facts give way to a prompt near its limit."""
    with opened(home) as database:
        facts = memories.facts(database, user)
    for words in (MOST_WORDS, MOST_WORDS // 4):
        with suppress(TooLongError):
            pieces = speaker.reply(reminded(prompt, facts, words), sampling, limit, stops)
            break
    else:
        pieces = speaker.reply(prompt, sampling, limit, stops)
    with opened(home) as database:
        memories.add_turn(database, user, Turn(Party.USER, prompt.text), opens=True)
    return _recorded(home, user, pieces)


def _recorded(home: Home, user: str, pieces: "Pieces") -> "Pieces":
    said = ""
    with closing(pieces):
        for piece in pieces:
            said += piece if isinstance(piece, str) else ""
            if isinstance(piece, Ended):
                with opened(home) as database:
                    memories.add_turn(database, user, Turn(Party.ASSISTANT, printable(said)), opens=False)
            yield piece
