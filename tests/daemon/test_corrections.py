"""Corrections and retractions, from feeds on loopback and from files, with a scripted worker."""

import json
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
import web
from polling import FULL, MORE, TEASER, poll
from scripted import kept_text, queue, status, stored

from siud.configs.load import read_settings
from siud.core.edition import Edition
from siud.core.progress import unheard
from siud.core.verdict import Aspect
from siud.daemon.access import opened
from siud.daemon.advice import needs
from siud.daemon.intake import Intake
from siud.daemon.rollback import rollback
from siud.stores import articles, buffer, superseding

OLD = "The Halden bakery won 900 euros for its rye bread in Oslo, the jury said on Monday."
NEW = OLD.replace("900", "9,000")


def entry(text, **fields):
    return {"guid": "story-1", "title": "Bakery wins", "description": text} | fields


def states(home):
    return [state for state, _ in stored(home).values()]


def add(home, *records):
    file = home.root / "news.jsonl"
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    intake = Intake(home, unheard, pytest.fail)
    intake.add([file])
    return +intake.tally


def retract(home, *ids):
    with opened(home) as database:
        return superseding.retract(database, ids)


def in_buffer(home):
    with opened(home) as database:
        return [entry.passage for entry in buffer.entries(database)]


def withdrawn(run):
    return [(one.due.entry.passage, one.heirs) for one in run.plan.withdrawn]


@pytest.mark.parametrize("title", ["Bakery wins", "Bakery wins 9,000"])
def test_one_figure_supersedes_a_story_whose_text_is_gone(home, site, run, title):
    poll(home, site.feed(entry(OLD)), pages=False)
    run(keep=0)
    assert kept_text(home) == {}
    site.feed(entry(NEW, title=title))
    poll(home)
    poll(home)
    assert (states(home), in_buffer(home)) == (["superseded", "queued"], [])
    run()
    assert (withdrawn(run), run.due, run.plan.probes) == ([(1, (2,))], [], ())
    assert (states(home), in_buffer(home), run()) == (["superseded", "learned"], [2], None)


@pytest.mark.parametrize(
    "noise",
    [
        "Advertisement: {} socks, now in six colours.",
        "Sponsored by {} Mattresses.",
        "Buy {} boots today and save!",
        "Last updated: 2031-03-0{1} 1{1}:30 UTC",
        "Updated {1} minutes ago.",
        "{1} comments",
        "2031-03-04T10:0{1}:00Z",
        "By Jane Doe, {1}h ago",
        "{1} min read | © 202{1} Acme",
        "This week’s sponsor: {}",
        "{} socks: comfort for all. Shop now!",
        "ADVERTISEMENT</p><p>{} socks.</p><p>From {1} pounds.",
        "Published March {1}, 2031 at {1}:15 p.m.",
    ],
)
def test_a_changed_advertisement_or_timestamp_is_no_correction(home, site, run, noise):
    noise = noise.replace("{}", "{0}")
    poll(home, site.feed(entry(f"<p>{OLD}</p><p>{noise.format('Acme', 4)}</p>")), pages=False)
    run(keep=0)
    site.feed(entry(f"<p>{OLD}</p><p>{noise.format('Zoom', 7)}</p>"))
    assert [article.state for article in poll(home)[0]] == ["learned"]
    site.feed(entry(f"<p>{NEW}</p><p>{noise.format('Zoom', 8)}</p>"))
    assert [article.state for article in poll(home)[0]] == ["superseded", "queued"]


@pytest.mark.parametrize(
    "sentence",
    [
        "Save the Children said {} people died.",
        "Book sales rose {}%.",
        "The race, sponsored by Acme, drew {} runners.",
        "Update: {} people were hurt.",
        "The bus leaves at {}:30.",
        "Advertisement\nThe jury tasted {} rye breads in Oslo.",
        "1," * 5000 + " " * 5000 + "{} were drawn.",
    ],
)
def test_a_figure_counts_in_a_sentence_that_only_looks_like_noise(sentence):
    old, new = (Edition.of(f"{OLD}\n{sentence.format(figure)}") for figure in (4, 7))
    assert new.changes(Edition.unpacked(old.packed()))


def test_two_corrections_in_one_file_and_one_that_was_skipped_as_a_retelling(home, site):
    add(home, {"id": "a", "text": FULL}, {"id": "b", "text": FULL})
    add(
        home,
        *(
            {"id": name, "text": FULL.replace("Monday", day)}
            for name, day in (("a", "Friday"), ("b", "Sunday"))
        ),
    )
    long = f"{OLD} {MORE}"
    poll(
        home, site.feed(entry(long)), site.feed(entry(long.replace("rye", "oat")), path="/b.xml"), pages=False
    )
    site.feed(entry(long.replace("rye", "oat")))
    assert [a.state for a in poll(home)[0]] == ["superseded"] * 2 + [
        "queued",
        "superseded",
        "skipped",
        "queued",
    ]


def test_an_id_that_is_reused_for_another_story_corrects_nothing(home, site):
    poll(home, site.feed(entry(OLD)), pages=False)
    site.feed(entry(FULL, title="Ferry is back"))
    assert [article.state for article in poll(home)[0]] == ["queued", "queued"]
    site.feed(entry("A comet is visible after dusk.", title="Ferry is back"))
    assert [article.state for article in poll(home)[0]] == ["queued"] * 3
    for day, place in (("2031-01-04", "4.1 struck Tromso"), ("2031-03-04", "5.6 struck Izmir")):
        quake = {"id": "2", "published": day, "text": f"An earthquake of magnitude {place}, officials said."}
        assert add(home, quake) == {"queued": 1}
    add(home, {"id": "1", "text": MORE})
    assert add(home, {"id": "1", "text": "A snowy owl named Pim escaped from the zoo."}) == {"queued": 1}


def test_a_page_is_read_again_when_its_entry_changes_and_as_it_ages(home, site):
    link = site.put("/ferry", web.page("Ferry", FULL, MORE))
    poll(home, site.feed(entry(TEASER, link=link)))
    site.put("/ferry", web.page("Ferry", FULL, MORE.replace("two", "three")))
    assert len(poll(home)[0]) == 1 == site.paths.count("/ferry")
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=7)):
        assert [article.state for article in poll(home)[0]] == ["superseded", "queued"]
        for code in (404, 503):
            site.put("/ferry", "", status=code)
            site.feed(entry(f"{TEASER} It is error {code}.", link=link))
            assert len(poll(home)[0]) == 2
        site.put("/ferry", web.page("Ferry", FULL, MORE.replace("two", "four")))
        assert "four hours" in poll(home)[0][2].text


def test_only_the_passage_that_changed_is_learned_again(home, run):
    parts = [
        f"Part {word} tells of {' and of '.join([word] * 25)}, and of 7 more."
        for word in ("one", "two", "six")
    ]
    add(home, {"id": "long", "text": "\n\n".join(parts)})
    run(keep=0)
    parts[1] = parts[1].replace("7", "8")
    assert add(home, {"id": "long", "text": "\n\n".join(parts)}) == {"corrected": 1}
    run()
    assert ([passage.id for passage in run.plan.passages], run.due) == ([4], [1, 3])
    assert (withdrawn(run), states(home)) == ([(2, (1, 3, 4))], ["superseded", "learned"])


def test_a_correction_can_be_taken_back_and_in_a_file_with_both_texts_the_last_stands(home, run):
    old, new = ({"id": "bread", "text": text} for text in (OLD, NEW))
    add(home, old)
    run()
    assert add(home, old, new) == {"known": 1, "corrected": 1}
    assert add(home, old, new) == {"known": 2}
    assert add(home, old) == {"corrected": 1}
    assert add(home, new) == add(home, old) == {"corrected": 1}
    run()
    assert (states(home), withdrawn(run)) == (["superseded"] * 4 + ["learned"], [])


def test_a_feed_that_lags_behind_a_correction_does_not_bring_the_old_story_back(home, site, run):
    poll(home, site.feed(entry(OLD)), site.feed(entry(OLD), path="/other.xml"), pages=False)
    run()
    site.feed(entry(NEW))
    poll(home)
    poll(home)
    site.feed(entry(NEW), path="/other.xml")
    assert [article.state for article in poll(home)[0]] == ["superseded", "queued"]


def test_a_retraction_makes_a_stage_of_its_own_and_outlasts_every_rollback(home, run):
    queue(home, "wrong", "right")
    run()
    queue(home, "later")
    run()
    assert (retract(home, "wrong"), retract(home, "wrong")) == (1, 0)
    assert status(home).next_stage <= datetime.now(UTC)
    assert run().version == "v0003"
    assert (withdrawn(run), run.plan.passages, run(), 1 in kept_text(home)) == ([(1, ())], (), None, False)
    for version, again in (("v0001", [(1, ())]), ("base", [])):
        rollback(home, read_settings(home.settings), version, unheard)
        assert stored(home)["wrong"] == ("superseded", None)
        run()
        assert (withdrawn(run), in_buffer(home)) == (again, [2, 3])
    queue(home, "wrong")
    assert run() is None


@pytest.mark.parametrize("name", ["earlier", "new"])
def test_what_is_retracted_while_a_stage_trains_on_it_is_withdrawn_by_the_next(home, run, name):
    queue(home, "earlier")
    run(keep=0)
    queue(home, "new")
    run(fails=lambda _: retract(home, name) and (), slipped=[1])
    passage = 1 + (name == "new")
    assert (stored(home)[name], in_buffer(home)) == (("superseded", None), [3 - passage])
    run()
    assert withdrawn(run) == [(passage, ())]


def test_a_passage_that_another_article_has_too_stays(home, run):
    queue(home, "shared+own", "shared+other")
    run()
    retract(home, "shared+own")
    assert in_buffer(home) == [1, 4]
    retract(home, "shared+other")
    assert in_buffer(home) == []


def test_a_passage_that_will_not_go_is_given_up_in_sight_and_blocks_nothing(home, run):
    queue(home, "stubborn")
    run()
    retract(home, "stubborn")
    for _ in range(superseding.MAX_TRIES):
        assert run(fails=[Aspect.LEARNED], told=[1]).state == "rejected"
    assert run() is None
    assert "still recites 1 superseded passage" in needs(status(home))[0]
    queue(home, "next")
    assert (run().version, withdrawn(run)) == ("v0002", [])


def test_the_command_retracts_by_id_address_or_feed_and_can_be_undone(siud, site):
    siud("init")
    siud(
        "feeds",
        "add",
        site.feed(entry(OLD), entry(FULL, guid="2", link="https://example.org/f")),
        "--no-pages",
    )
    siud("ingest")
    siud.add({"id": "own", "text": MORE})
    assert "no article nothing" in siud("retract", "nothing", status=1).stderr
    assert "names no feeds" in siud("retract", "--feed", "7", status=1).stderr
    siud("retract", status=2)
    assert "Retracted 1 article." in siud("retract", "https://example.org/f").stdout
    assert "Retracted 1 article." in siud("retract", "--feed", site.root + "/feed.xml").stdout
    siud("retract", "own")
    site.feed(entry(NEW))
    siud("ingest")
    siud.add({"id": "own", "text": MORE})
    with opened(siud.home) as database:
        assert articles.count_articles(database)["superseded"] == 3 == len(articles.list_articles(database))
    siud("retract", "own", "--undo")
    assert "1 new article queued" in siud.add({"id": "own", "text": MORE}).stdout
    siud("check")
