"""What a stage does to the home, for any outcome. The worker is scripted here."""

import json
import os
import stat
from datetime import UTC, datetime

import pytest
from scripted import kept_text, queue, status, stored

from siud.core.errors import SettingsError, StageError, StoreError
from siud.core.verdict import Aspect
from siud.daemon.access import opened, sole_run
from siud.stores import articles, versions
from siud.stores.queue import SUSPECT_TRIES


def test_a_version_is_whole_readable_and_described(home, run):
    queue(home, "a")
    run()
    queue(home, "b")
    before = os.umask(0o077)
    try:
        assert run().version == "v0002"
    finally:
        os.umask(before)
    assert run.plan.base.revision == "abc123"
    assert str(home.current.readlink()) == "v0002"
    assert {stat.S_IMODE(file.stat().st_mode) for file in home.current.iterdir()} == {0o644}
    assert stat.S_IMODE(home.current.stat().st_mode) == 0o755
    manifest = json.loads((home.current / "manifest.json").read_text())
    assert (manifest["parent"], manifest["revision"], manifest["seed"]) == ("v0001", "abc123", 2)
    assert [article["id"] for article in manifest["articles"]] == ["b"]
    assert list(manifest["files"]) == ["README.md", "model.safetensors"]
    assert run() is None


def test_text_goes_only_after_so_many_later_promotions(home, run):
    for name in "ab":
        queue(home, name)
        run()
    queue(home, "c")
    run(fails=[Aspect.KEPT])
    assert stored(home)["a"] == ("learned", "a")
    run()
    assert stored(home) == {"a": ("learned", None), "b": ("learned", "b"), "c": ("learned", "c")}


def test_a_passage_that_slips_gets_its_text_back_and_a_lost_one_is_counted(home, run):
    queue(home, "a", "b")
    run(keep=0)
    queue(home, "c")
    run(keep=0, slipped=[1], lost=[2])
    replay = status(home).replay
    assert (replay.questions, replay.slipped, replay.lost, replay.ratio) == (3, 1, 1, 0.01)
    assert status(home).extras.with_text == 1
    queue(home, "d")
    run(keep=0, lost=[2])
    assert [(old.entry.passage, old.text) for old in run.plan.due if old.text] == [(1, "a [today]")]
    assert {probe.passage for probe in run.plan.probes} == {1, 3}
    assert kept_text(home) == {}


def test_an_article_is_learned_only_when_all_of_its_passages_came_back(home, run):
    queue(home, "a+b", "c")
    run(hard=["b"], keep=0)
    assert stored(home) == {"a+b": ("queued", "a+b"), "c": ("learned", None)}
    run(keep=0)
    assert [passage.text for passage in run.plan.passages] == ["b [today]"]
    assert stored(home)["a+b"] == ("learned", None)


def test_only_its_own_misses_fail_an_article(home, run):
    queue(home, "a", "hard")
    for _ in range(articles.MAX_MISSES):
        run(fails=[Aspect.KEPT])
        run(fails=[Aspect.GENERAL, Aspect.LEARNED], hard=["a", "hard"])
        with pytest.raises(StageError):
            run(crash=StageError("killed"))
    assert {state for state, _ in stored(home).values()} == {"queued"}
    while stored(home)["hard"][0] == "queued":
        run(fails=[Aspect.LEARNED], hard=["hard"])
    assert stored(home) == {"a": ("queued", "a"), "hard": ("failed", "hard")}
    assert (versions.names(home), len(versions.scraps(home))) == ([], 1)
    with opened(home) as database:
        assert articles.requeue_failed(database) == 1
    run()
    assert stored(home)["hard"][0] == "learned"


def test_what_keeps_being_rejected_does_not_sink_later_articles(home, run):
    queue(home, "a")
    for _ in range(SUSPECT_TRIES):
        run(fails=[Aspect.GENERAL])
    queue(home, "b")
    run()
    assert [state for state, _ in stored(home).values()] == ["queued", "learned"]
    queue(home, "c")
    run()
    assert {state for state, _ in stored(home).values()} == {"learned"}


def test_an_article_shares_the_fate_of_a_passage_that_it_repeats(home, run):
    queue(home, "hard", "hard+b")
    run(hard=["hard"])
    assert stored(home)["hard+b"][0] == "queued"
    for _ in range(articles.MAX_MISSES - 1):
        run(hard=["hard"], fails=[Aspect.LEARNED])
    assert {state for state, _ in stored(home).values()} == {"failed"}


def test_adding_a_failed_or_lost_article_again_gives_its_text_back(home, run):
    queue(home, "a", "hard")
    run(hard=["hard"], keep=0)
    for name in "bc":
        queue(home, name)
        run(hard=["hard"], lost=[1], keep=0)
    with opened(home) as database:
        articles.delete_unlearned_text(database, datetime.now(UTC))
    assert (stored(home)["a"], stored(home)["hard"]) == (("learned", None), ("failed", None))
    queue(home, "a", "hard")
    run(keep=0)
    assert [(old.entry.passage, old.text) for old in run.plan.due if old.text] == [(1, "a [today]")]
    assert set(stored(home).values()) == {("learned", None)}


def test_a_lost_passage_that_is_added_under_another_day_is_learned_anew(home, run):
    queue(home, "a+b")
    run(keep=0)
    queue(home, "c")
    run(lost=[1], keep=0)
    queue(home, "a+b", day="tomorrow")
    run(keep=0)
    assert [passage.text for passage in run.plan.passages] == ["a [tomorrow]"]
    assert (status(home).replay.held, status(home).replay.lost) == (3, 0)
    assert set(stored(home).values()) == {("learned", None)}


def test_stages_never_overlap(home, run):
    with sole_run(home), pytest.raises(StoreError, match="another siud"):
        run()


def test_a_stage_refuses_a_moved_link_or_another_base(home, run):
    queue(home, "a")
    run()
    queue(home, "b")
    with pytest.raises(SettingsError, match="builds on HuggingFaceTB"):
        run(model="another/model")
    home.database.unlink()
    queue(home, "b")
    with pytest.raises(StoreError, match="of which the database knows nothing"):
        run()
    assert versions.names(home) == ["v0001"]
