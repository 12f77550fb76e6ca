"""Where everything is kept. `models` is for anyone to read; `state` is the owner's alone."""

from dataclasses import dataclass
from pathlib import Path

from ..core.paths import is_dir


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def settings(self) -> Path:
        return self.root / "siud.toml"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def current(self) -> Path:
        return self.models / "current"

    @property
    def exports(self) -> Path:
        return self.root / "exports"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def database(self) -> Path:
        return self.state / "siud.duckdb"

    @property
    def work(self) -> Path:
        """The finished steps of a stage that has no verdict yet."""
        return self.state / "work"

    @property
    def writer(self) -> Path:
        """The adapter of the memory's writer."""
        return self.state / "writer"

    @property
    def run_lock(self) -> Path:
        """Held by whatever changes the versions."""
        return self.state / "run.lock"

    @property
    def stop_lock(self) -> Path:
        """Held by a command that waits for the running stage to stop."""
        return self.state / "stop.lock"

    @property
    def daemon_lock(self) -> Path:
        return self.state / "daemon.lock"

    def create(self) -> None:
        """Directories that exist keep their modes; new ones get theirs whatever the umask."""
        for directory, mode in ((self.root, 0o755), (self.models, 0o755), (self.state, 0o700)):
            if not is_dir(directory):
                directory.mkdir(mode, parents=True, exist_ok=True)
                directory.chmod(mode)
