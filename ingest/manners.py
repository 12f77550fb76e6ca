"""Asking as a guest should: not too often, not what robots.txt forbids, and not while told to wait."""

import ipaddress
import math
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

import httpx
from protego import Protego

from ..core.articles import Bookmark, Feed
from ..core.errors import SourceError
from .fetch import Fetched, Fetcher, SilentError, UnavailableError
from .pauses import is_held

AGENT = "siud"
# Between two requests to one host. A Crawl-delay may raise it, up to the second.
GAP_SECONDS, MAX_GAP_SECONDS = 1.0, 30.0
# The least that RFC 9309 has a crawler read.
ROBOTS_BYTES = 512 << 10
# After so many pages that ran into the deadline, a site's others wait for the next poll.
MAX_SILENCES = 2


def _site(url: str) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Visitor:
    """One poll's requests. robots.txt governs pages alone: the user has asked for each feed by name."""

    def __init__(self, fetcher: Fetcher, holds: Mapping[str, datetime]) -> None:
        self.holds = {site: until for site, until in holds.items() if is_held(until)}
        self._fetcher = fetcher
        self._asked: dict[str, float] = {}
        self._robots: dict[str, Protego] = {}
        self._unready: set[str] = set()
        self._silent: Counter[str] = Counter()
        self._last_site = ""

    def feed(self, address: str, feed: Feed, mark: Bookmark) -> Fetched | None:
        """None if it has not changed."""
        conditions = {"If-None-Match": mark.etag, "If-Modified-Since": mark.modified}
        headers = {name: value for name, value in conditions.items() if value}
        fetched = self._fetcher.get(address, feed.url, self._pace, headers)
        return None if fetched.unchanged else fetched

    def page(self, url: str, feed: Feed) -> Fetched:
        try:
            return self._fetcher.get(url, feed.url, lambda address: self._admit(address, feed))
        except UnavailableError as error:
            if error.until:
                self.holds[self._last_site] = error.until
            elif isinstance(error, SilentError):
                self._silent[self._last_site] += 1
            raise

    def _admit(self, url: str, feed: Feed) -> None:
        site = self._last_site = _site(url)
        if is_held(self.holds.get(site)):
            raise UnavailableError("is on a site that has asked for a pause")
        if site in self._unready or self._silent[site] >= MAX_SILENCES:
            raise UnavailableError("is on a site that is not answering")
        if site not in self._robots:
            self._robots[site] = self._read_robots(url, feed)
        if not self._robots[site].can_fetch(url, AGENT):
            raise SourceError("is forbidden by its site's robots.txt")
        self._pace(url, self._robots[site].crawl_delay(AGENT) or 0.0)

    def _read_robots(self, url: str, feed: Feed) -> Protego:
        """As RFC 9309 has it: a missing file allows all, and a server's failure nothing for now."""
        try:
            fetched = self._fetcher.get(str(httpx.URL(url).join("/robots.txt")), feed.url, self._pace)
        except UnavailableError as error:
            self._unready.add(_site(url))
            raise UnavailableError(f"is on a site whose robots.txt {error}", error.until) from None
        except SourceError:
            return Protego.parse("")
        return Protego.parse(fetched.content[:ROBOTS_BYTES].decode("utf-8-sig", "replace"))

    def _pace(self, url: str, wanted: float = 0.0) -> None:
        host = httpx.URL(url).host
        gap = max(0.0 if _is_this_machine(host) else GAP_SECONDS, min(wanted, MAX_GAP_SECONDS))
        time.sleep(max(0.0, self._asked.get(host, -math.inf) + gap - time.monotonic()))
        self._asked[host] = time.monotonic()
