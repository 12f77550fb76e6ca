"""systemd's notify protocol: a datagram of KEY=VALUE lines."""

import os
import socket
from contextlib import suppress

from ..core.text import one_line


class Notifier:
    """It takes systemd's variables out of the environment, which workers and hooks inherit."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds, pid = os.environ.pop("WATCHDOG_USEC", ""), os.environ.pop("WATCHDOG_PID", "")
        watched = microseconds.isdigit() and pid in ("", str(os.getpid()))
        self.watchdog_seconds = int(microseconds) / 1e6 if watched else None

    def send(self, **values: object) -> None:
        if self._address:
            message = "\n".join(f"{name.upper()}={one_line(str(value))}" for name, value in values.items())
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
