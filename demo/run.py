"""The whole job, through the ordinary commands: two stages on invented news from a feed on loopback."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from siud.gate.accuracy import ANSWER_WORDS, contains

from .loopback import Item, serve_feed

HERE = Path(__file__).resolve().parent
SIUD = Path(sys.executable).with_name("siud")
HOME = HERE / "home"
REJECTED = 3


def siud(*arguments: str, stdin: str | None = None) -> "subprocess.CompletedProcess[str]":
    """Show a command and run it. Its output is captured only if it is given input."""
    print(f"\n$ siud {shlex.join(arguments)}", flush=True)
    environment = os.environ | {
        "SIUD_HOME": str(HOME),
        "no_proxy": "127.0.0.1," + os.environ.get("no_proxy", ""),
    }
    output = None if stdin is None else subprocess.PIPE
    done = subprocess.run([SIUD, *arguments], input=stdin, stdout=output, text=True, env=environment)
    if done.returncode not in (0, REJECTED):
        sys.exit(done.returncode)
    return done


def answers(stories: list[Item], model: str) -> list[str]:
    questions = "\n".join(story["question"] for story in stories)
    asked = siud("ask", "-", "--model", model, "--words", str(ANSWER_WORDS), "--json", stdin=questions)
    return [" ".join(reply["answer"].split()) for reply in json.loads(asked.stdout)]


def main() -> None:
    started = time.monotonic()
    stages = json.loads((HERE / "news.json").read_bytes())["stages"]
    stories = [story for stage in stages for story in stage]
    shutil.rmtree(HOME, ignore_errors=True)
    items: list[Item] = []
    with serve_feed(items) as address:
        siud("init", "--profile", "demo")
        siud("feeds", "add", address, "--no-pages")
        for stage in stages:
            items += [
                {"title": s["title"], "pubDate": s["published"], "description": s["text"]} for s in stage
            ]
            if siud("run", "--once").returncode == REJECTED:
                siud("run", "--once")
    before, after = answers(stories, "base"), answers(stories, "current")

    print("\nQuestions that the model was not trained on:")
    for story, *given in zip(stories, before, after, strict=True):
        print(f"\n{story['question']}  ({story['answer']})")
        for when, answer in zip(("before", "after"), given, strict=True):
            print(f"  {when:<6} {'right' if contains(answer, [story['answer']]) else 'wrong'}: {answer}")
    right = [
        sum(contains(a, [s["answer"]]) for a, s in zip(side, stories, strict=True))
        for side in (before, after)
    ]
    print(f"\nRight: {right[0]} of {len(stories)} before, {right[1]} after.")
    siud("status")
    print(f"\nThat took {(time.monotonic() - started) / 60:.1f} minutes. Ask it something yourself:")
    print(f'  {os.path.relpath(SIUD)} --home {os.path.relpath(HOME)} ask "Who is Ilsa Brandt?"')


if __name__ == "__main__":
    main()
