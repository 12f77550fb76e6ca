"""Starting the worker process and listening to it. Its death, however sudden, is only a failed stage."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..configs.schema import ClusterSettings, Settings
from ..core.errors import StageError
from ..core.progress import Listener, Progress

# glibc would hand large blocks back to the kernel at every step, and fault them in again at the next.
MALLOC = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=1073741824"
EXIT_SECONDS = 20
# Time for a large model's download or compilation, which report nothing.
SILENT_HOURS = 6


@dataclass(frozen=True)
class Job:
    function: str
    """As `module:name`, since it may be imported only once the device is chosen.

    It takes the argument, the device and a listener, and returns anything but a string.
    """
    argument: object
    cache: Path


def worker_environment(cluster: ClusterSettings) -> dict[str, str]:
    defaults = {"GLIBC_TUNABLES": MALLOC, "TOKENIZERS_PARALLELISM": "false", "PYTHONWARNINGS": "ignore"}
    if cluster.hosts == 1:
        defaults |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    # The safe path keeps the working directory's files from being imported.
    return defaults | dict(os.environ) | {"PYTHONSAFEPATH": "1"}


def worker_command(cluster: ClusterSettings, device: str, host: int = 0) -> list[str]:
    """To be followed, on the first host, by the socket that the job comes through."""
    launcher: list[str] = []
    if cluster.hosts > 1 and cluster.address:
        name, _, port = cluster.address.rpartition(":")
        launcher = [
            f"--nnodes={cluster.hosts}",
            f"--node-rank={host}",
            f"--master-addr={name}",
            f"--master-port={port}",
        ]
    elif cluster.processes > 1:
        launcher = ["--standalone", "--local-addr=127.0.0.1"]
    if launcher:
        launcher = ["-m", "torch.distributed.run", f"--nproc-per-node={cluster.processes}", *launcher]
    return [sys.executable, *launcher, "-m", "siud.daemon.worker", device]


def run_job(job: Job, settings: Settings, listener: Listener) -> Any:
    cluster = settings.cluster
    # The directory is this user's alone, so only the worker can send what is unpickled here.
    with TemporaryDirectory(prefix="siud-") as private, socket.socket(socket.AF_UNIX) as server:
        address = str(Path(private, "worker"))
        server.bind(address)
        server.listen()
        command = [*worker_command(cluster, settings.device), address]
        process = subprocess.Popen(
            command, env=worker_environment(cluster), stdin=subprocess.DEVNULL, stdout=2
        )
        try:
            with suppress(EOFError, ConnectionError), _accept(server, process, listener) as connection:
                connection.send(job)
                message = _listen(connection, listener)
                if isinstance(message, str):
                    raise StageError(message)
                _wait(process)
                return message
            raise StageError(_cause_of_death(_wait(process)))
        finally:
            process.terminate()
            # One that is suspended would not act on it.
            process.send_signal(signal.SIGCONT)
            if _wait(process) is None:
                process.kill()
                process.wait()


def _listen(connection: Connection, listener: Listener) -> object:
    """In a silence the listener hears the last news again, so that it can stop the job at any time."""
    last, heard = None, time.monotonic()
    while time.monotonic() - heard < SILENT_HOURS * 3600:
        if connection.poll(0.5):
            if not isinstance(message := connection.recv(), Progress):
                return message
            last, heard = message, time.monotonic()
        if last:
            listener(last)
    raise StageError(f"the worker made no progress for {SILENT_HOURS} hours")


def _accept(server: socket.socket, process: subprocess.Popen[bytes], listener: Listener) -> Connection:
    server.settimeout(0.2)
    while process.poll() is None:
        listener(Progress("Loading the models", 0, 0))
        with suppress(TimeoutError):
            return Connection(server.accept()[0].detach())
    raise EOFError


def _wait(process: subprocess.Popen[bytes]) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        return process.wait(EXIT_SECONDS)
    return None


def _cause_of_death(status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "the worker was killed, most likely for lack of memory; free some, or choose a smaller model"
    if status is not None and status < 0:
        return f"the worker was ended by {signal.Signals(-status).name}"
    return f"the worker ended with status {status} and no result"
