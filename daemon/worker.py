"""The worker process: it is given a job, such as a stage's plan, and returns the outcome.

Under torchrun every process runs this, and only the first is connected to the daemon.
"""

import os
import pkgutil
import signal
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path

from ..core.errors import SiudError, brief
from ..core.progress import Listener, begin, unheard
from .supervisor import Job


def main(kind: str, address: str | None = None) -> None:
    # Ctrl-C reaches the daemon too, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        # When memory runs out, the kernel is to end this process and not the daemon or a model server.
        Path("/proc/self/oom_score_adj").write_text("800")
    if not address or int(os.environ.get("RANK", 0)):
        if isinstance(result := _work(kind, None, unheard), str):
            print(f"siud: {result}", file=sys.stderr, flush=True)
    else:
        connection = Client(address)
        job = connection.recv()
        done = threading.Event()
        threading.Thread(target=_end_with_daemon, args=(connection, done), daemon=True).start()
        result = _work(kind, job, connection.send)
        done.set()
        connection.send(result)
    if isinstance(result, str):
        # At once and as a failure, or torchrun would leave the other processes waiting with their devices.
        os._exit(1)


def _end_with_daemon(connection: Connection, done: threading.Event) -> None:
    """Nothing more is ever sent, so the connection stirs only when the daemon is gone."""
    connection.poll(None)
    if not done.is_set():
        os._exit(1)


def _work(kind: str, job: Job | None, listener: Listener) -> object:
    """The outcome, or a sentence on why there is none."""
    try:
        begin(listener, "Loading the models")
        from ..engine.devices import open_device

        device = open_device(kind, job.cache if job else None)
        job = device.team.lead(lambda: job)
        assert job
        # Imported only now: transformers imports torch-xla, which must find its device chosen.
        outcome = pkgutil.resolve_name(job.function)(job.argument, device, listener)
        device.team.leave()
    except SiudError as error:
        return str(error)
    except Exception as error:
        sentence = f"the worker failed ({type(error).__name__}: {brief(error)})"
        if job is None:
            return sentence
        details = job.cache / "worker-error.log"
        try:
            details.write_text(traceback.format_exc())
        except OSError:
            return sentence
        return f"{sentence}; the details are in {details}"
    return outcome


if __name__ == "__main__":
    main(*sys.argv[1:])
