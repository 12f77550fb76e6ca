"""Who may ask: by the API key, the Host header, and the site that a browser was on."""

import base64
import hmac
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from .refusals import RefusalError


class Guard:
    def __init__(self, app: ASGIApp, key: str | None, names: Collection[str]) -> None:
        self._app = app
        self._key = key
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope, Headers(scope=scope))):
            await refusal.response()(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    def _refusal(self, scope: Scope, headers: Headers) -> RefusalError | None:
        if not self._is_ours(headers.get("host", "")):
            return RefusalError(
                403, "unknown_host", "the Host header names another server; add it to serve.names"
            )
        acts = scope["method"] not in ("GET", "HEAD") or scope["query_string"]
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if acts and (
            foreign or ("origin" in headers and headers["origin"].partition("://")[2] != headers["host"])
        ):
            return RefusalError(403, "cross_site", "requests from another site's pages are refused")
        if self._key and not hmac.compare_digest(_given_key(headers), self._key.encode()):
            return RefusalError(401, "invalid_api_key", "the API key is missing or wrong")
        return None

    def _is_ours(self, host: str) -> bool:
        """A name could be an attacker's, pointed at this machine. With a key, any address will do."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or ip_address(name).is_loopback or bool(self._key)
        except ValueError:
            return False


def _given_key(headers: Headers) -> bytes:
    """A browser sends it as the password, with any name."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""
