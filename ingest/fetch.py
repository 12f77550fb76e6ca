"""HTTP, with one deadline for the whole exchange and a limit on what is read."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx

from ..core.errors import SourceError, brief
from .addresses import Resolver, require_allowed, resolve
from .pauses import MAX_PAUSE, USUAL_PAUSE

MAX_BYTES = 20 << 20
MAX_REDIRECTS = 10


class UnavailableError(SourceError):
    """It may well work later."""

    def __init__(self, message: str, until: datetime | None = None) -> None:
        super().__init__(message)
        self.until = until
        """When the server will take requests again, if it has said."""


class SilentError(UnavailableError):
    """The deadline passed."""


@dataclass(frozen=True)
class Fetched:
    url: str
    """After any redirects."""
    content: bytes
    content_type: str
    charset: str | None
    etag: str | None = None
    modified: str | None = None
    unchanged: bool = False
    """The answer to a conditional request, with no content."""


class Fetcher:
    """Asynchronous inside, because only there can httpx be stopped while a server drips its headers."""

    def __init__(
        self, runner: asyncio.Runner, client: httpx.AsyncClient, seconds: float, resolver: Resolver
    ) -> None:
        self._runner = runner
        self._client = client
        self._seconds = seconds
        self._resolver = resolver

    def get(
        self, url: str, feed: str, admit: Callable[[str], None], headers: Mapping[str, str] | None = None
    ) -> Fetched:
        """`admit` sees each address before it is asked, and may wait or refuse. Its time is not counted.

        A failure's message reads on from the address's name: "… answered 404".
        """
        left = self._seconds
        with self._explained():
            request = self._client.build_request("GET", url, headers=headers)
            for _ in range(MAX_REDIRECTS + 1):
                allowed = asyncio.to_thread(require_allowed, str(request.url), feed, self._resolver)
                self._runner.run(asyncio.wait_for(allowed, self._seconds))
                admit(str(request.url))
                began = time.monotonic()
                answer = self._runner.run(asyncio.wait_for(self._ask(request), left))
                if isinstance(answer, Fetched):
                    return answer
                request, left = answer, left - (time.monotonic() - began)
        raise SourceError(f"redirects more than {MAX_REDIRECTS} times")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise SilentError(f"did not answer in full within {self._seconds:g} seconds") from None
        except httpx.ConnectError as error:
            raise UnavailableError(f"cannot be reached ({brief(error)})") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError, OSError) as error:
            raise UnavailableError(f"broke off ({brief(error)})") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise SourceError(f"could not be fetched ({brief(error)})") from None

    async def _ask(self, request: httpx.Request) -> Fetched | httpx.Request:
        response = await self._client.send(request, stream=True)
        try:
            return response.next_request or await _read(response)
        finally:
            await response.aclose()


async def _read(response: httpx.Response) -> Fetched:
    status, headers = response.status_code, response.headers
    if status == 304 and {"if-none-match", "if-modified-since"} & response.request.headers.keys():
        return Fetched(str(response.url), b"", "", None, unchanged=True)
    if not response.is_success:
        problem = f"answered {status} {httpx.codes.get_reason_phrase(status)}"
        if response.is_server_error or status == 429:
            raise UnavailableError(problem, _pause_end(response))
        raise SourceError(problem)
    if "," in headers.get("content-encoding", ""):
        # One chunk of it could fill the memory before its size is seen.
        raise SourceError("is compressed more than once")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > MAX_BYTES:
            raise SourceError(f"is larger than {MAX_BYTES >> 20} MB")
    charset = response.encoding if response.charset_encoding else None
    if charset in ("iso-8859-1", "latin1", "us-ascii"):
        # What these labels mean on the web, by the WHATWG's encoding standard.
        charset = "cp1252"
    etag, modified = (
        value if value.isascii() else "" for value in (headers.get("etag", ""), _settled_date(headers))
    )
    return Fetched(
        str(response.url),
        bytes(content),
        headers.get("content-type", ""),
        charset,
        etag or None,
        modified or None,
    )


def _moment(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _settled_date(headers: httpx.Headers) -> str:
    """Last-Modified, unless a change could come without passing it: it is this second, or in the future."""
    written, now = headers.get("last-modified", ""), datetime.now(UTC)
    modified, served = _moment(written), _moment(headers.get("date", "")) or now
    return str(written) if modified and min(now, served) - modified > timedelta(seconds=1) else ""


def _pause_end(response: httpx.Response) -> datetime | None:
    asked, now = response.headers.get("retry-after", "").strip(), datetime.now(UTC)
    if asked.isdecimal():
        return now + timedelta(seconds=min(float(asked), MAX_PAUSE.total_seconds()))
    if moment := _moment(asked):
        # By the server's own clock, which may differ from ours.
        return now + min(moment - (_moment(response.headers.get("date", "")) or now), MAX_PAUSE)
    return now + USUAL_PAUSE if response.status_code == 429 else None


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
