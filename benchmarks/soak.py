"""Many simulated days through the real daemon, and `status` with many articles stored.

Each day one feed has that day's headlines, which are what is learned. Another has the same articles whole, on
pages, dated long ago: they are extracted, queued and dropped. `schedule.hours` lets one stage start a day.
"""

import argparse
import json
import os
import re
import signal
import time
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from html import escape
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from siud.core.articles import Cut, Document
from siud.daemon.access import opened
from siud.stores import adding, versions

from .corpus import Brief, report
from .rig import Rig, until

HEADLINE_WORDS, FEED_ITEMS = 10, 20
SETTINGS = {
    "schedule.poll_minutes": 0.01,
    "schedule.hours": "02:00-03:00",
    "ingest.max_queued": 12,
    "train.max_rounds": 20,
}


def _publish(site: Any, articles: Sequence[Brief]) -> None:
    import web

    headlines, whole = [], []
    for article in articles[-FEED_ITEMS:]:
        headline = " ".join((article["title"] or article["text"]).split()[:HEADLINE_WORDS])
        headlines.append({"guid": article["id"], "description": f"{headline}."})
        page = web.page(escape(headline), *map(escape, article["text"].split("\n")))
        link = site.put(f"/{article['id']}", page)
        whole.append({"link": link, "title": headline, "pubDate": "Mon, 01 Jan 2001 00:00:00 GMT"})
    site.feed(*headlines, path="/headlines")
    site.feed(*whole, path="/whole")


def _sample(rig: Rig, pid: int) -> dict[str, float]:
    memory = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert memory
    return {
        "memory_megabytes": round(int(memory[1]) / 1024, 1),
        # The fewest of some looks, since a tick opens the database.
        "open_files": min(_open_files(pid) for _ in range(8)),
        "versions": len(versions.names(rig.home)),
        "disk_megabytes": round(versions.size(rig.home.root) / 2**20, 1),
    }


def _open_files(pid: int) -> int:
    time.sleep(0.05)
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def _day(rig: Rig, day: date) -> None:
    def polled_twice() -> bool:
        seen.add(max(midnight, min(feed.polled or midnight for feed in rig.status().feeds)))
        return len(seen - {midnight}) >= 2

    midnight, seen = datetime.combine(day, datetime.min.time()).astimezone(), set[datetime]()
    rig.set_clock(midnight)
    until(polled_twice)
    if (before := rig.status()).backlog.passages:
        number = before.last.id if before.last else 0
        rig.move_clock(timedelta(hours=2.5))
        until(lambda: (last := rig.status().last) and last.id > number)
        rig.move_clock(timedelta(hours=2))
        until(lambda: (last := rig.status().last) and last.finished)
        # It waits for the daemon's own collection.
        until(lambda: "Nothing to remove" in rig.siud("gc", "--dry-run"))


def _set_gate(rig: Rig, daemon: int, *, shut: bool) -> None:
    """No candidate gains a whole point."""
    settings = rig.home.settings
    settings.write_text(re.sub(r"min_gain = .*", f"min_gain = {1 if shut else -1}", settings.read_text()))
    os.kill(daemon, signal.SIGHUP)


def soak(rig: Rig, articles: Sequence[Brief], days: int, reject_every: int) -> dict[str, Any]:
    import web

    first, began, samples = date.fromisoformat(articles[0]["published"]), time.monotonic(), []
    rig.set_clock(datetime.combine(first, datetime.min.time()).astimezone())
    with web.serving() as site:
        _publish(site, [])
        rig.siud("feeds", "add", f"{site.root}/headlines", "--no-pages")
        rig.siud("feeds", "add", f"{site.root}/whole")
        with rig.daemon() as daemon:
            for number in range(1, days + 1):
                day = first + timedelta(number - 1)
                if reject_every:
                    _set_gate(rig, daemon.pid, shut=number % reject_every == 0)
                _publish(site, [article for article in articles if article["published"] <= day.isoformat()])
                _day(rig, day)
                samples.append(_sample(rig, daemon.pid))
                print(day, samples[-1], flush=True)
    rig.siud("check")
    stages, seen = rig.json("stages"), rig.status()
    return {
        "minutes": round((time.monotonic() - began) / 60, 1),
        "stages": Counter(stage["state"] for stage in stages),
        "versions_removed": sum(bool(stage["version"]) and not stage["on_disk"] for stage in stages),
        "articles": seen.articles,
        "queued_passages": seen.backlog.passages,
        "dropped_passages": seen.backlog.dropped,
        "errors_logged": rig.log.read_text().count(" error: "),
        "days": {name: [sample[name] for sample in samples] for name in samples[0]},
    }


def status_seconds(rig: Rig, count: int) -> float:
    """With so many articles stored, all of them queued with their text."""
    with opened(rig.home) as database:
        for start in range(database.value("SELECT count(*) FROM articles"), count, 5000):
            texts = (f"Story {n} is about a ferry line. " * 8 for n in range(start, min(count, start + 5000)))
            now = datetime.now(UTC)
            adding.add_articles(database, [(Document(t, published=now), [Cut(t, "today")]) for t in texts])
    times = []
    for _ in range(7):
        began = time.monotonic()
        rig.siud("status")
        times.append(time.monotonic() - began)
    return round(median(times), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON lines of {id, title, published, text}, in order")
    parser.add_argument("out", type=Path)
    parser.add_argument("--days", type=int, default=90)
    parser.add_argument("--reject-every", type=int, default=3, help="shut the gate one day in so many")
    options = parser.parse_args()
    articles = [json.loads(line) for line in options.corpus.read_bytes().splitlines()]
    with TemporaryDirectory() as soaked, TemporaryDirectory() as filled:
        models = Rig.tiny_models(Path(soaked))
        figures = soak(Rig(Path(soaked), models, SETTINGS), articles, options.days, options.reject_every)
        rig = Rig(Path(filled), models, {})
        report(options.out, figures | {"status_seconds": {n: status_seconds(rig, n) for n in (100, 100_000)}})


if __name__ == "__main__":
    main()
