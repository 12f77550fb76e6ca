"""HTTP, with one deadline for the whole exchange and a limit on what is read."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version

import httpx

from ..core.errors import SourceError, brief
from .addresses import Resolver, require_allowed, resolve

MAX_BYTES = 20 << 20
MAX_REDIRECTS = 10


class UnavailableError(SourceError):
    """It may well work later."""


@dataclass(frozen=True)
class Fetched:
    url: str
    """After any redirects."""
    content: bytes
    content_type: str
    charset: str | None


class Fetcher:
    """Asynchronous inside, because only there can httpx be stopped while a server drips its headers."""

    def __init__(
        self, runner: asyncio.Runner, client: httpx.AsyncClient, seconds: float, resolver: Resolver
    ) -> None:
        self._runner = runner
        self._client = client
        self._seconds = seconds
        self._resolver = resolver

    def get(self, url: str, feed: str) -> Fetched:
        """A failure's message reads on from the address's name: "… answered 404"."""
        try:
            return self._runner.run(asyncio.wait_for(self._get(url, feed), self._seconds))
        except TimeoutError:
            raise UnavailableError(f"did not answer in full within {self._seconds:g} seconds") from None
        except httpx.ConnectError as error:
            raise UnavailableError(f"cannot be reached ({brief(error)})") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError, OSError) as error:
            raise UnavailableError(f"broke off ({brief(error)})") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise SourceError(f"could not be fetched ({brief(error)})") from None

    async def _get(self, url: str, feed: str) -> Fetched:
        request = self._client.build_request("GET", url)
        for _ in range(MAX_REDIRECTS + 1):
            await asyncio.to_thread(require_allowed, str(request.url), feed, self._resolver)
            response = await self._client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return await _read(response)
                request = response.next_request
            finally:
                await response.aclose()
        raise SourceError(f"redirects more than {MAX_REDIRECTS} times")


async def _read(response: httpx.Response) -> Fetched:
    if not response.is_success:
        kind = UnavailableError if response.is_server_error or response.status_code == 429 else SourceError
        raise kind(f"answered {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_BYTES:
            raise SourceError(f"is larger than {MAX_BYTES >> 20} MB")
    charset = response.encoding if response.charset_encoding else None
    if charset in ("iso-8859-1", "latin1", "us-ascii"):
        # What these labels mean on the web, by the WHATWG's encoding standard.
        charset = "cp1252"
    return Fetched(str(response.url), bytes(content), response.headers.get("content-type", ""), charset)


@contextmanager
def open_fetcher(seconds: float, resolver: Resolver = resolve) -> Iterator[Fetcher]:
    with asyncio.Runner() as runner:
        try:
            client = httpx.AsyncClient(timeout=None, headers={"User-Agent": f"siud/{version('siud')}"})
        except (ValueError, httpx.InvalidURL) as error:
            raise SourceError(f"the environment's proxy settings cannot be used ({brief(error)})") from None
        try:
            yield Fetcher(runner, client, seconds, resolver)
        finally:
            runner.run(client.aclose())
