"""The log of the daemon and of the server."""

import logging
import os

from ..core.text import printable

_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}


class _Lines(logging.Formatter):
    """The journal takes a priority and keeps its own time. Any other log is given the time."""

    def format(self, record: logging.LogRecord) -> str:
        if "JOURNAL_STREAM" in os.environ:
            lead = f"<{_PRIORITIES.get(record.levelno, 3)}>"
        else:
            level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
            lead = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {level}"
        return "\n".join(lead + line for line in printable(super().format(record)).splitlines())


def log_to_stderr(library: str) -> None:
    """Not the root logger: httpx would log every address, with its tokens."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines())
    for logger in map(logging.getLogger, ("siud", library)):
        logger.addHandler(handler)
        logger.propagate = False
    logging.getLogger("siud").setLevel(logging.INFO)
