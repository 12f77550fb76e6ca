"""Web addresses: which may be fetched, and how they are shown and stored."""

import ipaddress
import re
from collections.abc import Callable
from socket import getaddrinfo
from urllib.parse import urlsplit

import httpx

from ..core.errors import SourceError

_USER = re.compile(r"(?<=://)[^/?#]*@")
_SECRET = re.compile(
    r"(?i)([?&;][\w.-]*(?:key|token|secret|pass(?:word|wd|code)?|pwd|jwt|auth(?:orization)?|sig|signature)=)[^&#]*"
)
_OPAQUE = re.compile(r"(?<==)[\w%.~+/=-]{16,}(?=$|[&;#])")
_TRACKING = re.compile(r"(?i)utm_\w*=|fbclid=|gclid=")

type Resolver = Callable[[str], set[str]]


def is_web(url: str) -> bool:
    try:
        parsed = httpx.URL(url)
        return parsed.scheme in ("http", "https") and bool(parsed.host) and urlsplit(url).port != 0
    except (httpx.InvalidURL, ValueError):
        return False


def redacted(url: str) -> str:
    """A feed's address, or what was typed for one, without anything that may be a password or a token."""
    if not is_web(url):
        url = re.sub(r"^(\w+://)?.*:.*@", r"\1", url)
    return _OPAQUE.sub("***", redacted_link(url))


def redacted_link(url: str) -> str:
    """An article's address, in which a long value is more likely to name the article."""
    return _SECRET.sub(r"\1***", _USER.sub("", url))


def untracked(url: str) -> str:
    """Without the parameters that differ from one poll to the next."""
    address, hash_mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    kept = "&".join(part for part in query.split("&") if not _TRACKING.match(part))
    return path + ("?" + kept if kept else "") + hash_mark + fragment


def resolve(host: str) -> set[str]:
    """No address for a host that is not found: the request will then fail, or go through a proxy."""
    try:
        return {str(info[4][0]) for info in getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return set()


def require_allowed(url: str, feed: str, resolver: Resolver) -> None:
    """A feed may lead to a private address only on its own host, or it could have secrets trained in."""
    if not is_web(url):
        raise SourceError("is not an http or https address")
    host, own = (httpx.URL(address).raw_host.decode() for address in (url, feed))
    if host != own:
        private = {address for address in resolver(host) if not ipaddress.ip_address(address).is_global}
        if private and not private <= resolver(own):
            raise SourceError(f"leads to the private host {host}, which is not the feed's own")
