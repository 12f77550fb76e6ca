import gzip
import time

import pytest

from siud.core.errors import SourceError
from siud.ingest.addresses import redacted, require_allowed, untracked
from siud.ingest.fetch import MAX_BYTES, open_fetcher


def get(url, seconds=10):
    with open_fetcher(seconds) as fetcher:
        return fetcher.get(url, url, lambda _: None)


def test_a_redirect_is_followed_with_its_credentials(site):
    site.put("/new", "moved")
    fetched = get(site.put("/old", "", status=301, Location="/new").replace("//", "//me:pw@"))
    assert fetched.content == b"moved"
    assert site.requested[-1] == ("/new", "Basic bWU6cHc=")


@pytest.mark.parametrize(
    "start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["headers", "body"]
)
def test_a_server_that_drips_meets_the_deadline(site, start):
    def drip(connection):
        connection.write(start)
        for _ in range(600):
            connection.write(b".")
            time.sleep(0.05)

    with pytest.raises(SourceError, match=r"within 0\.3 seconds"):
        get(site.put("/slow", drip), 0.3)


def test_the_size_limit_counts_what_is_decompressed(site):
    url = site.put("/big", gzip.compress(b"0" * (MAX_BYTES + 1), 1), **{"Content-Encoding": "gzip"})
    with pytest.raises(SourceError, match="larger than 20 MB"):
        get(url)


def test_what_is_compressed_twice_is_not_opened(site):
    with pytest.raises(SourceError, match="more than once"):
        get(site.put("/big", gzip.compress(gzip.compress(b"0")), **{"Content-Encoding": "gzip, gzip"}))


@pytest.mark.parametrize(
    ("location", "cause"), [("/loop", "more than 10 times"), ("ftp://127.0.0.1/a", "not an http")]
)
def test_bad_redirects(site, location, cause):
    with pytest.raises(SourceError, match=cause):
        get(site.put("/loop", "", status=302, Location=location))


def test_a_private_address_is_allowed_only_on_the_feeds_own_host():
    hosts = {
        "news.test": "93.184.216.34",
        "wiki.test": "10.0.0.5",
        "alias.test": "10.0.0.5",
        "db.test": "10.0.0.6",
    }

    def allowed(link, feed):
        try:
            require_allowed(f"http://{link}/a", f"http://{feed}/feed", lambda host: {hosts[host]})
        except SourceError:
            return False
        return True

    assert [allowed(link, "wiki.test") for link in hosts] == [True, True, True, False]
    assert [allowed(link, "news.test") for link in hosts] == [True, False, False, False]


def test_addresses_as_shown_and_stored():
    assert redacted("https://me:p@ss@a.test/f?api_key=s3&page=2") == "https://a.test/f?api_key=***&page=2"
    assert redacted("https://a.test/f?feed=0123456789abcdef&jwt=a") == "https://a.test/f?feed=***&jwt=***"
    assert [redacted(typed) for typed in ("https://me:p#s/s@a.test/f", "me:pw@a.test/f")] == [
        "https://a.test/f",
        "a.test/f",
    ]
    assert untracked("https://a.test/s?utm_source=x&id=3&utm_term=y#top") == "https://a.test/s?id=3#top"
