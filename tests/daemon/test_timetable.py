"""When things are due, and what goes first when news comes too fast."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import queue, status, stored

from siud.configs.hours import first_within
from siud.configs.load import resolve
from siud.core.articles import Cut, Document, Feed
from siud.core.errors import SettingsError
from siud.daemon.access import opened
from siud.daemon.timetable import next_poll, next_stage
from siud.stores import adding
from siud.stores.queue import Backlog

NOW, HOUR = datetime(2031, 3, 4, 12, tzinfo=UTC), timedelta(hours=1)
USUAL = resolve({"profile": "cpu"}, "test")


@pytest.fixture
def berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("changes", "hours"),
    [
        ({"polled": None}, 0),
        ({}, 0.5),
        ({"failures": 3}, 2),
        ({"failures": 5000}, 12),
        ({"failures": 1, "held_until": NOW + 3 * HOUR}, 3),
        ({"polled": NOW + 9000 * HOUR, "held_until": NOW + 9001 * HOUR}, 0),
    ],
)
def test_a_feeds_next_poll(changes, hours):
    feed = replace(Feed(1, "", True, NOW), **changes)
    assert next_poll(feed, USUAL.schedule, NOW) == NOW + hours * HOUR


@pytest.mark.parametrize(
    ("passages", "waited", "setbacks", "hours"),
    [(64, 0, 0, 0), (63, 1, 0, 5), (1, 7, 0, 0), (1, -99, 0, 0), (64, 0, 3, 1 / 3), (64, 0, 5000, 6)],
)
def test_the_next_stage(passages, waited, setbacks, hours):
    backlog = Backlog(passages, NOW - waited * HOUR, 0, None)
    assert next_stage(backlog, setbacks, NOW, USUAL, NOW) == NOW + hours * HOUR
    assert next_stage(replace(backlog, paused=NOW), setbacks, NOW, USUAL, NOW) is None
    assert next_stage(replace(backlog, passages=0), setbacks, NOW, USUAL, NOW) is None


@pytest.mark.parametrize(
    ("written", "hours"),
    [("22:00-06:00", 9), ("12:30 – 14", 0), ("1-5, 15-16", 2), ("9-13", 20), ("0-24", 0), ("20-14", 0)],
)
def test_hours_are_the_machines_own(berlin, written, hours):
    assert first_within(written, NOW) == NOW + hours * HOUR


@given(st.integers(0, 23), st.integers(0, 23), st.integers(0, 400 * 24 * 60))
def test_a_start_is_within_the_hours_and_under_a_day_off(start, end, minutes):
    moment = NOW + timedelta(minutes=minutes)
    first = first_within(f"{start}-{end}", moment)
    assert moment <= first <= moment + 25 * HOUR
    assert first_within(f"{start}-{end}", first) == first


@pytest.mark.parametrize("written", ["night", "22", "25-3", "", "22:60-1"])
def test_unreadable_hours_are_named(written):
    with pytest.raises(SettingsError, match=r"schedule\.hours"):
        resolve({"profile": "cpu", "schedule": {"hours": written}}, "test")


def from_feed(home, text, hours_old):
    document = Document(text, id=text, key=text, published=datetime.now(UTC) - hours_old * HOUR)
    with opened(home) as database:
        adding.add_articles(database, [(document, [Cut(part, "today") for part in text.split("+")])], 1)


def test_a_users_own_then_new_leads_go_first_and_no_date_holds_the_head(home, run):
    for text, hours_old in (
        ("ahead", -90_000),
        ("old+older", 48),
        ("new+detail", 1),
        ("day", 5),
        ("latest", 0),
    ):
        from_feed(home, text, hours_old)
    queue(home, "mine")
    run()
    order = [passage.text.split()[0] for passage in run.plan.passages]
    assert order == ["mine", "latest", "ahead", "new", "day", "detail", "old", "older"]


def test_the_queue_is_bounded_but_never_at_a_users_cost(home, run):
    for text, hours_old in (("old", 48), ("wanted", 99), ("new+detail", 1), ("day", 5)):
        from_feed(home, text, hours_old)
    queue(home, "wanted", "mine")
    run(ingest={"max_queued": 2})
    states = {name: state for name, (state, _) in stored(home).items()}
    assert states == {"old": "skipped"} | dict.fromkeys(["wanted", "new+detail", "day", "mine"], "learned")
    assert status(home).backlog.dropped == 2
    queue(home, "old", "new+detail")
    run()
    assert (len(run.plan.passages), status(home).backlog.dropped) == (2, 0)
