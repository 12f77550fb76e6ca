"""The server's socket."""

import socket
from ipaddress import ip_address

from ..configs.schema import ServeSettings
from ..core.errors import SettingsError, UsageError, brief


def listen(settings: ServeSettings, key: str | None) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda one: one[0])
        if not (key or ip_address(address[0]).is_loopback):
            raise UsageError(
                f"{host} is not a loopback address, so it needs a key: set serve.api_key or SIUD_API_KEY"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        why = brief(error).partition(" (while")[0]
        raise SettingsError(f"cannot listen on {host} port {port}: {why}") from None
