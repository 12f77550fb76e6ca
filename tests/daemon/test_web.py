"""Feeds and sites as they really behave, on loopback."""

import json
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import scripted
import web
from polling import FULL, MORE, TEASER, poll

from siud.daemon.access import opened
from siud.ingest import items, manners
from siud.ingest.opml import read_opml
from siud.stores import feeds

ARTICLE = web.page("Ferry returns", FULL, MORE)


def only_feed(home):
    with opened(home) as database:
        (feed,) = feeds.all_feeds(database)
    return feed


def change(home, sql):
    with opened(home) as database:
        database.rows(sql)


def test_a_json_feed(home, site):
    listed = [
        {
            "id": 7,
            "title": "Q&amp;A",
            "url": "/7",
            "content_html": f"<p>{FULL}</p>",
            "date_published": "2031-03-03T20:00-05:00",
        },
        {"content_text": f"<b> {MORE}", "date_published": "soon", "title": None},
        "not an item",
    ]
    text = "\ufeff" + json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": listed})
    (first, second), warnings = poll(
        home, site.put("/f", text, "text/plain"), site.put("/api", "{}"), pages=False
    )
    assert (first.title, first.url, first.text, first.published.hour) == ("Q&A", f"{site.root}/7", FULL, 1)
    assert (second.text, second.published) == (f"<b> {MORE}", None)
    assert warnings == [f"feed 2 ({site.root}/api) is not a readable RSS, Atom or JSON feed"]


def test_rss_written_as_json(home, site):
    feed = {
        "rss": {
            "channel": {"item": [{"description": f"<i>{FULL}</i>", "pubDate": "Mon, 03 Mar 2031 09:00 GMT"}]}
        }
    }
    (article,), _ = poll(home, site.put("/f", json.dumps(feed)))
    assert (article.text, article.published.year) == (FULL, 2031)


def naming(*links):
    tags = "".join(f'<link rel="alternate" type="application/{kind}" href="{to}">' for kind, to in links)
    return ARTICLE.replace("<head>", f"<head>{tags}")


def test_a_sites_address_finds_its_feed_and_finds_it_again(home, site):
    site.put("/api", "{}")
    site.feed({"description": FULL})
    assert len(poll(home, site.put("/", naming(("json", "/api"), ("rss+xml", "feed.xml"))))[0]) == 1
    poll(home)
    assert site.paths == ["/", "/api", "/feed.xml", "/feed.xml"]
    del site.routes["/feed.xml"]
    site.put(
        "/", naming(("rss+xml", "feed.xml"), ("rss+xml", site.feed({"description": "First!"}, path="/c")))
    )
    assert poll(home)[1] == [f"feed 1 ({site.root}/) answered 404 Not Found"]
    site.put("/", naming(("rss+xml", site.feed({"description": MORE}, path="/new.xml"))))
    assert len(poll(home)[0]) == 2


@pytest.mark.parametrize("status", [301, 302])
def test_a_feed_keeps_its_address_through_a_maintenance_page(home, site, status):
    address = site.feed({"description": FULL})
    poll(home, address)
    site.put(
        "/down", naming(("rss+xml", site.feed({"description": "We are down for works."}, path="/status")))
    )
    site.put("/feed.xml", "", status=status, Location="/down")
    stored, warnings = poll(home)
    assert (len(stored), len(warnings), only_feed(home).url) == (1, 1, address)
    site.feed({"description": MORE})
    assert len(poll(home)[0]) == 2
    assert only_feed(home).error is None


@pytest.mark.parametrize("header", [{"ETag": '"1"'}, {"Last-Modified": "Mon, 03 Mar 2025 09:00:00 GMT"}])
def test_requests_are_conditional_but_a_stuck_validator_is_not_trusted_for_long(home, site, header):
    poll(home, site.feed({"description": FULL}, **header))
    site.feed({"description": MORE}, **header)
    assert (len(poll(home)[0]), site.unchanged) == (1, 1)
    change(home, "UPDATE feeds SET read = read - INTERVAL 7 HOUR")
    assert len(poll(home)[0]) == 2


@pytest.mark.parametrize("ahead", [timedelta(days=5000), timedelta(seconds=1)])
def test_a_date_that_a_change_would_not_pass_is_not_sent_back(home, site, ahead):
    header = {
        "Last-Modified": format_datetime(datetime.now(UTC) + ahead + timedelta(seconds=30), usegmt=True)
    }
    poll(home, site.feed({"description": FULL}, **header))
    site.feed({"description": MORE}, **header)
    assert len(poll(home)[0]) == 2


def test_a_page_that_was_down_is_tried_again_though_its_feed_has_not_changed(home, site):
    poll(home, site.feed({"title": "Ferry returns", "link": site.put("/1", "", status=503)}, ETag='"1"'))
    site.put("/1", ARTICLE)
    assert [article.text for article in poll(home)[0]] == [f"{FULL}\n{MORE}"]


@pytest.mark.parametrize(
    ("status", "after", "minutes"),
    [(429, "3600", 60), (503, timedelta(hours=2), 120), (429, "soon", 10), (429, "9" * 30, 7 * 24 * 60)],
)
def test_a_feed_that_asks_for_a_pause_gets_it(home, site, status, after, minutes):
    now = datetime.now(UTC)
    header = after if isinstance(after, str) else format_datetime(now + after, usegmt=True)
    poll(home, site.put("/feed.xml", "", status=status, **{"Retry-After": header}))
    assert (only_feed(home).held_until - now) / timedelta(minutes=1) == pytest.approx(minutes, abs=1)
    site.feed({"description": FULL})
    assert "next try after" in poll(home)[1][0]
    assert len(site.requested) == 1
    change(home, "UPDATE feeds SET held_until = held_until - INTERVAL 8 DAY")
    assert len(poll(home)[0]) == 1


def test_a_pause_does_not_outlast_a_clock_that_was_set_back():
    assert not manners.is_held(datetime.now(UTC) + timedelta(days=400))


def linking(site, count):
    return site.feed(*({"title": f"Ferry returns {n}", "link": f"{site.root}/{n}"} for n in range(count)))


def test_a_site_that_asks_for_a_pause_gets_no_request_for_any_page(home, site):
    site.put("/0", "", status=429, **{"Retry-After": "3600"})
    poll(home, linking(site, 3))
    poll(home)
    assert site.paths == ["/feed.xml", "/robots.txt", "/0", "/feed.xml"]
    change(home, "UPDATE holds SET until = until - INTERVAL 1 HOUR")
    site.put("/0", ARTICLE)
    assert sorted(article.state for article in poll(home)[0]) == ["queued", "skipped", "skipped"]


def test_a_site_that_drips_holds_up_the_other_feeds_for_two_deadlines(home, site):
    for number in range(5):
        site.put(f"/{number}", lambda _: time.sleep(3))
    stored, _ = poll(home, linking(site, 5), site.feed({"description": FULL}, path="/b"), timeout_seconds=0.7)
    assert site.paths == ["/feed.xml", "/robots.txt", "/0", "/1", "/b"]
    assert stored[-1].text == FULL


def test_robots_txt_governs_pages_and_their_redirects_but_not_the_feed(home, site):
    site.put("/robots.txt", "User-agent: *\nDisallow: /\n\nUser-agent: siud\nDisallow: /*0\nDisallow: /feed")
    site.put("/1", "", status=302, Location="/10")
    site.put("/2", ARTICLE)
    stored, _ = poll(home, linking(site, 3))
    assert [a.reason for a in stored] == ["its page is forbidden by its site's robots.txt"] * 2 + [None]
    assert site.paths == ["/feed.xml", "/robots.txt", "/1", "/2"]


def test_no_page_is_fetched_while_robots_txt_cannot_be_had(home, site):
    site.put("/robots.txt", "", status=500)
    site.put("/0", ARTICLE)
    poll(home, linking(site, 2))
    assert site.paths == ["/feed.xml", "/robots.txt"]
    del site.routes["/robots.txt"]
    assert "queued" in [article.state for article in poll(home)[0]]


def test_requests_to_a_host_are_spaced_out(home, site, monkeypatch):
    waits = []
    monkeypatch.setattr(manners, "_is_this_machine", lambda _: False)
    monkeypatch.setattr(manners, "time", type("Clock", (), {"sleep": waits.append, "monotonic": lambda: 0.0}))
    site.put("/robots.txt", "User-agent: *\nCrawl-delay: 4")
    poll(home, linking(site, 2))
    assert waits == [0, 1, 4, 4]


def test_a_feed_with_too_many_entries_is_refused_unparsed(home, site, monkeypatch):
    monkeypatch.setattr(items.feedparser, "parse", pytest.fail)
    _, (warning,) = poll(home, site.feed(*[{"title": "A"}] * (items.MAX_ITEMS + 1)))
    assert warning.endswith("has more than 10,000 entries")


@pytest.mark.parametrize(
    "plea",
    [
        "We and our 812 partners use cookies to store and access personal data on your device for adverts.",
        "Please enable JavaScript in the settings and reload, or switch to a supported program to view this.",
        "Subscribe now to continue reading, with unlimited access to all our journalism from €1 a week.",
        "Wir verwenden Cookies und ähnliche Technologien, um Inhalte und Anzeigen zu personalisieren.",
    ],
)
def test_a_wall_is_never_learned_even_if_it_shows_the_teaser(home, site, plea):
    link = site.put("/1", web.page("Ferry returns", TEASER, plea))
    told, bare = poll(home, site.feed({"link": link, "description": TEASER}, {"link": f"{link}?2"}))[0]
    assert told.text == TEASER
    assert (bare.text, bare.reason) == (None, "its page asks for consent, JavaScript or a subscription")


def test_a_story_about_cookies_is_no_wall(home, site):
    story = "The regulator fined a retailer whose banner made it hard to reject all cookies, unlike others."
    item = {"link": site.put("/1", web.page("Fine", f"{story} {MORE}")), "description": story}
    assert poll(home, site.feed(item))[0][0].text == f"{story} {MORE}"


def test_readers_comments_are_not_the_article(home, site):
    remark = (
        "<li class='comment'><p>I took this ferry last year and the coffee was dreadful, says Bob.</p></li>"
    )
    page = ARTICLE.replace("</article>", f"<section id='comments'><ol>{remark * 4}</ol></section></article>")
    assert poll(home, site.feed({"link": site.put("/1", page)}))[0][0].text == f"{FULL}\n{MORE}"


def test_a_wire_story_is_learned_once_though_its_first_text_is_gone(home, site):
    (first,), _ = poll(home, site.feed({"description": f"(Reuters) {FULL} {MORE}"}))
    change(home, "UPDATE articles SET text = NULL")
    retold = f"(AP) {FULL} {MORE}".replace("said", "announced").replace("rise", "go up")
    other = f"{FULL} {MORE}".replace("Corvo", "Flores").replace("two", "six")
    _, second, third = poll(home, site.feed({"description": retold}, {"description": other}, path="/b"))[0]
    assert (second.state, second.reason, third.state) == (
        "skipped",
        f"it retells article {first.id}",
        "queued",
    )
    scripted.queue(home, retold)
    assert scripted.stored(home)[retold][0] == "queued"


def test_stories_that_one_feed_writes_from_a_form_are_all_kept(home, site):
    told = [
        {"link": f"http://a.test/{n}", "description": f"{FULL} {MORE} Ask for {n}."} for n in ("tea", "pie")
    ]
    poll(home, site.feed(told[0]), pages=False)
    site.feed(*told)
    assert [article.state for article in poll(home)[0]] == ["queued"] * 2


def test_entries_that_a_polls_time_does_not_reach_come_at_the_next(home, site, monkeypatch):
    with monkeypatch.context() as hurried:
        hurried.setattr("siud.daemon.intake.PAGES_SECONDS", -1)
        assert poll(home, site.feed({"description": FULL}, ETag='"1"'))[0] == []
    assert len(poll(home)[0]) == 1


def test_opml_as_people_save_it(tmp_path):
    text = '\ufeff\r\n<?xml version="1.0"?><opml><outline text="Q & A" xmlUrl="http://a.test/?a&b=1&amp;c"/></opml>'
    (tmp_path / "feeds.opml").write_text(text)
    assert read_opml(tmp_path / "feeds.opml") == [("http://a.test/?a&b=1&c", True)]


def test_feeds_go_out_as_opml_and_come_back(siud, tmp_path):
    siud("init", "--profile", "demo")
    secret = "http://me:hunter2@a.test/é?a=1&b=2"
    siud("feeds", "add", secret, "--no-pages")
    assert "hunter2" not in siud("feeds", "export").stdout
    (tmp_path / "feeds.opml").write_text(siud("feeds", "export", "--with-credentials").stdout)
    siud("feeds", "remove", "1")
    siud("feeds", "add", tmp_path / "feeds.opml")
    assert (only_feed(siud.home).url, only_feed(siud.home).pages) == (secret, False)
