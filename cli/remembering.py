"""`siud chat` and `memory`."""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import TooLongError, UsageError
from ..core.learning import Pair, Prompt
from ..core.memory import Kept, Method
from ..core.paths import is_file
from ..core.reply import Recited, Sampling
from ..core.telling import local
from ..core.text import counted, one_line, printable
from .console import ProgressLines, note, say, say_json, warn
from .options import AsJson, home_of, settings_of

if TYPE_CHECKING:
    from ..engine.speaker import Speaker
    from ..stores.home import Home

app = typer.Typer(help="What is remembered of each user, and the writer of it.", no_args_is_help=True)
User = Annotated[str, typer.Option(metavar="NAME")]

NOT_BETTER = 3
ANSWER_TOKENS = 256
MOST_EARLIER_TURNS = 12


def chat(context: typer.Context, user: User) -> None:
    """Talk with the current model. A line is a turn; the end of input closes the conversation."""
    from ..daemon.ask import find_model, open_speaker
    from ..daemon.remembering import Scribe, user_name

    home, settings, user = home_of(context), settings_of(context), user_name(user)
    for problem in Scribe(home, settings).catch_up(user, close=True):
        warn(problem)
    name, source = find_model(home, settings, "current")
    speaker = open_speaker(settings, name, source)
    if sys.stdin.isatty():
        note(f"Talking with {'the base model' if name == 'base' else name}. Ctrl-D closes the conversation.")
    history: tuple[Pair, ...] = ()
    for turn in _turns():
        try:
            history = (
                *history,
                _exchange(home, speaker, user, Prompt(turn, history=history[-MOST_EARLIER_TURNS:])),
            )
        except TooLongError as error:
            warn(str(error))
    del speaker
    if history:
        from ..engine.checkpoints import release_memory

        release_memory()
        if sys.stdin.isatty():
            note("Updating the memory…")
        _finish(Scribe(home, settings).catch_up(user, close=True))


def _finish(problems: list[str]) -> None:
    for problem in problems:
        warn(problem)
    raise typer.Exit(1 if problems else 0)


def _turns() -> Iterator[str]:
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")  # type: ignore[union-attr]
    while True:
        if sys.stdin.isatty():
            print("> ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if "\0" in line or any("\udc80" <= letter <= "\udcff" for letter in line):
            warn("a line is not UTF-8 text, and is left out")
        elif turn := one_line(line):
            yield turn


def _exchange(home: "Home", speaker: "Speaker", user: str, prompt: Prompt) -> Pair:
    """The oldest turns give way to a prompt that is too long."""
    from ..daemon.ask import cite
    from ..daemon.chatting import chat_reply

    try:
        pieces = chat_reply(home, speaker, user, prompt, Sampling(), ANSWER_TOKENS)
    except TooLongError:
        if not prompt.history:
            raise
        return _exchange(home, speaker, user, replace(prompt, history=prompt.history[1:]))
    answer, live = "", sys.stdout.isatty()
    with closing(pieces):
        for piece in pieces:
            if isinstance(piece, Recited) and piece.recital:
                note(f"Recited: {piece.recital}\n{cite(home, [piece.recital])[0]}")
            elif isinstance(piece, str):
                answer += piece
                print(printable(piece) * live, end="", flush=True)
    say("" if live else one_line(answer))
    return Pair(prompt.text, answer)


@app.command()
def show(
    context: typer.Context,
    user: User,
    history: Annotated[bool, typer.Option("--history", help="With what was replaced or removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """List a user's facts, and the assistant's own from their conversations."""
    from ..daemon.access import opened
    from ..daemon.remembering import user_name
    from ..stores import memories

    with opened(home_of(context)) as database:
        kept = [one for one in memories.kept(database, user_name(user)) if history or one.ended_in is None]
        waiting = memories.next_closed(database, user)
    if as_json:
        say_json([asdict(one.fact) | {k: v for k, v in vars(one).items() if k != "fact"} for one in kept])
    else:
        say("\n".join(map(_line, kept)) or f"Nothing is remembered of {user}.")
    if waiting:
        why = f" ({waiting.error})" if waiting.error else ""
        note(f"Conversation {waiting.id} is not in the memory yet{why}; `siud memory update` tries again.")


def _line(one: Kept) -> str:
    about = [f"conversation {one.conversation}, {local(one.at)}"]
    about += [f"replaced {', '.join(map(str, one.fact.replaced))}"] * bool(one.fact.replaced)
    about += [f"ended in conversation {one.ended_in}"] * bool(one.ended_in)
    return f"{one.fact.id:>4}  {one.fact.speaker:<9}  {one.fact.text}  ({'; '.join(about)})"


@app.command()
def forget(
    context: typer.Context,
    user: User,
    facts: Annotated[list[int] | None, typer.Argument(metavar="[NUMBER]...", help="By default, all.")] = None,
) -> None:
    """Erase facts, and what they replaced, from the database's file."""
    from ..daemon import remembering

    count = remembering.forget(home_of(context), remembering.user_name(user), facts or [])
    say(f"Forgot {counted(count, 'fact')}.")


@app.command()
def update(context: typer.Context) -> None:
    """Bring in the conversations that are closed or idle, and try failed updates again."""
    from ..daemon.remembering import Scribe

    _finish(Scribe(home_of(context), settings_of(context)).sweep())


@app.command()
def train(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="Conversations with their facts, as in Multi-Session Chat.")],
    method: Annotated[Method, typer.Option()] = Method.BOTH,
    conversations: Annotated[int, typer.Option(min=1, help="The most to train on.")] = 400,
) -> None:
    """Train an adapter for the writer. Exits with 3 if it does not beat the writer in use."""
    from ..daemon.remembering import train_writer

    settings = settings_of(context)
    if not is_file(file):
        raise UsageError(f"{file} is not a file")
    with ProgressLines() as progress:
        tuned, better = train_writer(home_of(context), settings, file, method, conversations, progress)
    for name, seen in (("before", tuned.before), (method.value, tuned.after)):
        say(
            f"{name:<8} F1 {seen.f1:.3f}: it finds {seen.found} of {seen.wanted} "
            f"held-out facts, {seen.right} of its "
            f"{seen.written} are among them, and it wrongly drops {seen.wrongly_dropped}."
        )
    say("The new adapter is in use." if better else "It is no better, so the writer is unchanged.")
    raise typer.Exit(0 if better else NOT_BETTER)
