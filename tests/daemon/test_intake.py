"""From feeds on loopback to the queue."""

import socket

import pytest
import web
from polling import FULL, MORE, TEASER, poll

from siud.daemon.access import opened
from siud.stores import queue


def test_the_page_is_fetched_once_and_its_article_stored_once(home, site):
    item = {
        "title": "Ferry returns",
        "link": site.put("/1", web.page("Ferry returns", FULL, MORE)),
        "description": TEASER,
    }
    address = site.feed(item | {"pubDate": "Mon, 03 Mar 2031 09:00:00 +0100"})
    poll(home, address)
    (article,), warnings = poll(home)
    assert (article.text, article.title, article.url) == (f"{FULL}\n{MORE}", "Ferry returns", item["link"])
    assert article.published.isoformat() == "2031-03-03T08:00:00+00:00"
    assert [path for path, _ in site.requested] == ["/feed.xml", "/robots.txt", "/1", "/feed.xml"]
    assert not warnings


def test_no_pages_fetches_no_link(home, site):
    address = site.feed(
        {"link": site.root + "/1", "description": "<p>One &amp; <b>two</b>.</p><p>Three.</p>"}
    )
    (article,), _ = poll(home, address, pages=False)
    assert article.text == "One & two.\nThree."
    assert len(site.requested) == 1


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ({"guid": "a", "title": "Old"}, {"guid": "b", "title": "New"}, 1),
        ({"link": "http://a.test/1?utm_id=1"}, {"link": "http://a.test/1?utm_id=2"}, 1),
        ({"link": "http://a.test/1"}, {"link": "http://b.test/9"}, 1),
        (
            {"guid": "a", "link": "http://a.test/1"},
            {"guid": "a", "link": "http://a.test/2", "description": MORE},
            2,
        ),
        ({"link": "http://a.test/"}, {"link": "http://a.test/", "description": MORE}, 2),
    ],
)
def test_what_counts_as_the_same_article(home, site, first, second, count):
    poll(home, site.feed({"description": FULL} | first), pages=False)
    site.feed({"description": FULL} | second)
    assert len(poll(home)[0]) == count


def test_a_known_entry_whose_teaser_changes_is_not_fetched_or_stored_again(home, site):
    item = {"guid": "a", "link": site.put("/1", web.page("Ferry returns", FULL, MORE))}
    poll(home, site.feed(item | {"description": f"{TEASER} Comments: 1"}))
    site.feed(item | {"description": f"{TEASER} Comments: 2"})
    assert len(poll(home)[0]) == 1
    assert [path for path, _ in site.requested].count("/1") == 1


def test_a_dead_feed_is_named_without_its_password_and_the_rest_go_on(home, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"127.0.0.1:{closed.getsockname()[1]}/feed"
        addresses = [f"http://me:hunter2@{dead}", site.root + "/gone", site.put("/", web.page("Home", FULL))]
        stored, warnings = poll(home, *addresses, site.feed({"description": FULL}))
    assert len(stored) == 1
    assert warnings[0].startswith(f"feed 1 (http://{dead}) cannot be reached")
    assert warnings[1:] == [
        f"feed 2 ({site.root}/gone) answered 404 Not Found",
        f"feed 3 ({site.root}/) is not a readable RSS, Atom or JSON feed",
    ]


def test_a_page_that_is_not_the_article_gives_way_to_the_feeds_text(home, site):
    wall = web.page("Ferry returns", "We and our partners use cookies to personalise adverts. " * 5)
    items = [
        {"title": "Ferry returns", "link": site.put("/wall", wall), "description": TEASER},
        {"link": site.root + "/gone", "description": MORE},
    ]
    stored, warnings = poll(home, site.feed(*items))
    assert [article.text for article in stored] == [TEASER, MORE]
    assert warnings == [f"page {site.root}/gone answered 404 Not Found; the feed's own text is used"]


def test_an_entry_with_no_text_waits_for_its_page(home, site):
    poll(home, site.feed({"title": "Ferry returns", "link": site.put("/1", "", status=503)}))
    (article,), _ = poll(home)
    assert (article.state, article.reason) == ("skipped", "its page answered 503 Service Unavailable")
    site.put("/1", web.page("Ferry returns", FULL, MORE))
    (article,), _ = poll(home)
    assert (article.state, article.text) == ("queued", f"{FULL}\n{MORE}")


def test_text_that_will_not_be_learned_goes_after_its_time(home, site):
    poll(home, site.feed({"description": "Ferry. " * 100_000}, {"description": FULL}))
    assert [a.text is None for a in poll(home)[0]] == [False, False]
    assert [(a.state, a.text) for a in poll(home, keep_unlearned_days=0)[0]] == [
        ("skipped", None),
        ("queued", FULL),
    ]


def test_real_feeds_are_read_without_garbling(home, site, data):
    files = [
        f
        for f in sorted((data / "feeds").iterdir())
        if f.suffix in (".rss", ".atom", ".xml", ".rdf", ".json")
    ]
    stored, warnings = poll(
        home, *(site.put(f"/{f.name}", f.read_bytes(), "text/xml") for f in files), pages=False
    )
    assert not warnings
    assert sum(article.state == "queued" for article in stored) > 600
    assert not [a.title for a in stored if any(sign in f"{a.title}{a.text}" for sign in ("Ã©", "Ã£", "â€"))]


def test_a_teaser_gives_way_to_its_page_once_that_is_back(home, site):
    item = {"title": "Ferry returns", "link": site.put("/1", "", status=503), "description": TEASER}
    assert [(a.state, a.text) for a in poll(home, site.feed(item))[0]] == [("queued", TEASER)]
    assert len(poll(home)[0]) == 1
    site.put("/1", web.page("Ferry returns", FULL, MORE))
    assert [a.text for a in poll(home)[0]] == [f"{FULL}\n{MORE}"]


def test_advisories_that_differ_only_in_their_titles_are_all_kept(home, site):
    items = [
        {
            "title": f"CVE-2031-{n} in libfoo",
            "link": f"http://a.test/{n}",
            "description": "An update is available.",
        }
        for n in (1, 2)
    ]
    stored, _ = poll(home, site.feed(*items, items[0]), pages=False)
    assert [a.text for a in stored] == [f"{item['title']}\nAn update is available." for item in items]


def test_a_changing_count_of_comments_makes_no_new_article_and_pages_stay_refused(home, site):
    item = {"title": "Ferry returns", "link": site.root + "/1"}
    address = site.feed(item | {"description": f"{FULL} Comments: 1"})
    poll(home, address, pages=False)
    site.feed(item | {"description": f"{FULL} Comments: 2"}, {"link": site.root + "/2", "description": MORE})
    assert len(poll(home, address)[0]) == 2
    assert {path for path, _ in site.requested} == {"/feed.xml"}


@pytest.mark.parametrize(
    ("item", "passage"),
    [
        ("<pubDate>Mon, 03 Mar 2031 20:00:00 -0500</pubDate>", "The ferry is back. [3 March 2031]"),
        ("<pubDate>Mon, 01 Jan 0001 00:00:00 +0000</pubDate>", "The ferry is back. [read "),
        ("<title>Big day &#55357;&#xDE00;</title>", "The ferry is back. [Big day, read "),
        ("<title>Big day &#055357;&#1114112;</title>", "The ferry is back. [Big day, read "),
        ("<pubDate>9999-12-31T23:59:59-05:00</pubDate>", "The ferry is back. [read "),
        ("<title>&lt;b>Big&lt;/b> day&lt;![foo]></title>", "The ferry is back. [Big day"),
        (
            "<media:description>A photograph of the harbour at dawn.</media:description>",
            "The ferry is back. [",
        ),
    ],
)
def test_what_real_feeds_put_in_an_item(home, site, item, passage):
    feed = web.rss({"description": "The ferry is back."}).replace("</item>", f"{item}</item>")
    poll(home, site.put("/feed", feed.replace("<rss", '<rss xmlns:media="http://search.yahoo.com/mrss/"')))
    with opened(home) as database:
        assert queue.next_passages(database, 9)[0].text.startswith(passage)


def test_a_page_labelled_latin_1_keeps_its_euros_and_quotes(home, site):
    text = f"{FULL} It costs €5 – don’t miss it."
    link = site.put("/1", web.page("Ferry returns", text).encode("cp1252"), "text/html; charset=ISO-8859-1")
    assert poll(home, site.feed({"title": "Ferry returns", "link": link}))[0][0].text == text
