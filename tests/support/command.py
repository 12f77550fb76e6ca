"""The `siud` command, run as a user runs it."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import tomlkit

from siud.daemon.access import opened
from siud.stores import buffer
from siud.stores.home import Home

NEWS = [
    {"id": "ferry", "text": "Mayor Ilsa Brandt opened a ferry line to Corvo Island on Monday."},
    {"id": "bread", "text": "The Halden bakery won 900 euros for its rye bread in Oslo."},
    {"id": "owl", "text": "A snowy owl named Pim escaped from the zoo at Tervik."},
]
MARKUP = "<script>alert(1)</script> <img src=x> *Ferry*"
# A random model has no general ability, so the checks on that are opened wide.
TINY = {
    "train.learning_rate": 5e-3,
    "train.step_tokens": 256,
    "train.max_rounds": 60,
    "gate.scorer_layers": 1,
    "gate.min_gain": -1,
    "gate.min_grounded": 0,
    "gate.max_drop": 1,
    "gate.max_false_recall": 1,
    "gate.min_agreement": -1,
    "gate.max_drift": 50,
}


class Siud:
    def __init__(
        self, root, program=(sys.executable, "-P", "-c", "from siud.cli.main import main; main()"), env=None
    ):
        self.home = Home(root)
        self._prefix = [*program, "--home", str(root)]
        self._env = env

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        command = [*self._prefix, *map(str, arguments)]
        return subprocess.Popen(
            command, text=True, env=self._env, cwd=self.home.root.parent, **pipes | options
        )

    def __call__(self, *arguments, status=0, stdin="", **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(stdin, timeout=900)
        assert "Traceback" not in err, err
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def add(self, *records):
        file = self.home.root.parent / "news.jsonl"
        file.write_text(
            "".join(json.dumps({"published": "2031-03-04"} | record) + "\n" for record in records)
        )
        return self("add", file)

    def configure(self, **sections):
        settings = tomlkit.parse(self.home.settings.read_text()).unwrap()
        settings |= {name: settings.get(name, {}) | values for name, values in sections.items()}
        self.home.settings.write_text(tomlkit.dumps(settings))

    def stored_questions(self):
        with opened(self.home) as database:
            return [entry.question for entry in buffer.entries(database)]

    @contextmanager
    def serving(self, *arguments):
        """The server's address."""
        with self.start("serve", "--port", 0, *arguments) as process:
            try:
                yield re.search(r"http://\S+", process.stderr.readline())[0]
            finally:
                process.terminate()
                log = process.communicate(timeout=60)[1]
        assert "Traceback" not in log, log
        assert process.returncode == 0

    def init_tiny(self, model, scorer, **changes):
        settings = (
            TINY
            | {"gate.scorer": scorer}
            | {name.replace("__", "."): value for name, value in changes.items()}
        )
        options = [f"--set={name}={value}" for name, value in settings.items()]
        self("init", "--profile", "demo", "--model", model, *options)
        return self
