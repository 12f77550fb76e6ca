"""Rollbacks, rebases, forced promotions and gc, with a scripted worker."""

import json
import shutil
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import time_machine
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import Runner, kept_text, queue, status, stored

from siud.configs.load import read_settings
from siud.core.errors import StageError, StoreError
from siud.core.progress import unheard
from siud.core.verdict import Aspect
from siud.daemon import gc
from siud.daemon.access import opened
from siud.daemon.advice import needs
from siud.daemon.check import check
from siud.daemon.force import force
from siud.daemon.rollback import rebase, rollback
from siud.stores import versions
from siud.stores.home import Home


def back(home, wanted=None):
    move = rollback(home, read_settings(home.settings), wanted, unheard)
    assert check(home, unheard).problems == []
    return move


def learn(home, run, names, **options):
    for name in names:
        queue(home, name)
        run(keep=0, **options)


def buffer(home):
    with opened(home) as database:
        return [database.rows(f"FROM {table} ORDER BY ALL") for table in ("buffer", "probes")]


def test_the_link_the_parent_and_the_buffer_go_back_together(home, run):
    learn(home, run, "a")
    before = buffer(home)
    learn(home, run, "bc")
    move = back(home, "1")
    assert (move.origin, move.link, move.requeued, move.lost) == ("v0003", "v0001", 2, 0)
    assert (versions.linked(home), buffer(home)) == ("v0001", before)
    assert stored(home) == {"a": ("learned", None), "b": ("queued", "b"), "c": ("queued", "c")}
    assert run().version == "v0004"
    assert (run.plan.parent.name, run.due) == ("v0001", [1])
    assert back(home).link == "v0001"


def test_a_rollback_can_itself_be_undone(home, run):
    learn(home, run, "ab")
    before = buffer(home)
    back(home)
    assert back(home, "v0002").requeued == 0
    assert (buffer(home), status(home).articles["learned"]) == (before, 2)
    assert back(home, "v0002") is None


def test_what_slipped_or_was_retired_since_is_as_it_was(home, run):
    small = {"budget": 1, "stage": {"passages": 1}}
    learn(home, run, "a")
    learn(home, run, "b", slipped=[1])
    learn(home, run, "c")
    assert kept_text(home) == {}
    learn(home, run, "d", **small)
    assert stored(home)["a"][0] == "retired"
    back(home, "2")
    assert (stored(home)["a"][0], status(home).replay.slipped, kept_text(home)[1]) == (
        "learned",
        1,
        "a [today]",
    )


def test_a_passage_that_no_version_gives_back_is_counted_and_can_be_added_again(home, run):
    learn(home, run, "ab")
    run.forgotten = {2}
    assert back(home).lost == 1
    assert stored(home)["b"] == ("failed", None)
    learn(home, run, "b")
    assert stored(home)["b"][0] == "learned"


def test_a_rollback_needs_a_whole_version_to_go_to(home, run):
    with pytest.raises(StoreError, match="nothing to roll back"):
        back(home)
    learn(home, run, "a")
    with pytest.raises(StoreError, match="name one of base, v0001"):
        back(home)
    learn(home, run, "b")
    (home.models / "v0001" / "model.safetensors").write_text("rot")
    with pytest.raises(StoreError, match="has changed"):
        back(home)
    with pytest.raises(StoreError, match=r"no version \.\./state"):
        back(home, "../state")
    assert versions.linked(home) == "v0002"


def test_a_link_that_was_copied_as_a_directory_stops_only_what_would_move_it(home, run):
    learn(home, run, "ab")
    home.current.unlink()
    shutil.copytree(home.models / "v0002", home.current)
    with pytest.raises(StoreError, match="is not a link"):
        back(home)
    assert "is not a link" in status(home).problem


def test_a_rollback_keeps_the_text_of_what_no_version_on_disk_is_known_to_give(home, run):
    learn(home, run, "abcdefgh")
    back(home)
    with opened(home) as database:
        rows = database.rows("SELECT seen_in, text FROM buffer JOIN passages ON passage = id")
    gone = [text for seen_in, text in rows if seen_in not in versions.names(home)]
    assert gone
    assert all(gone)


def test_a_link_that_was_moved_by_hand_is_mended_by_a_rollback(home, run):
    learn(home, run, "ab")
    versions.link(home, "v0001")
    assert "siud rollback v0002" in check(home, unheard).problems[0]
    assert back(home, "v0002").requeued == 0


@pytest.mark.parametrize(("damaged", "parent"), [(["v0003"], "v0002"), (["v0003", "v0002", "v0001"], None)])
def test_the_next_run_leaves_a_damaged_version_by_itself(home, run, damaged, parent):
    learn(home, run, "abc")
    for name in damaged:
        (home.models / name / "model.safetensors").write_text("rot")
    assert len(check(home, unheard).problems) == len(damaged)
    run(fails=[Aspect.KEPT])
    assert "model.safetensors has changed" in run.warnings[0]
    assert versions.linked(home) == parent
    assert "v0003 was damaged" in needs(status(home))[0]
    while run():
        pass
    assert (status(home).articles["learned"], needs(status(home))) == (3, [])


def test_a_rebase_serves_the_old_version_until_the_new_base_has_one(home, run):
    home.settings.write_text('profile = "demo"  # mine\n')
    learn(home, run, "ab")
    old = status(home).base
    assert rebase(home, read_settings(home.settings), "new/base", unheard).requeued == 2
    assert (versions.linked(home), status(home).base, status(home).replay.questions) == (
        "v0002",
        "new/base",
        0,
    )
    assert "# mine" in home.settings.read_text()
    assert run().version == "v0003"
    assert (run.plan.parent, run.plan.base.name, len(run.plan.passages)) == (None, "new/base", 2)
    back(home, "v0002")
    assert (read_settings(home.settings).model, status(home).articles["learned"]) == (old, 2)


def test_a_forced_promotion_is_on_record(home, run):
    chosen = read_settings(home.settings)
    queue(home, "a", "hard")
    run(fails=[Aspect.KEPT])
    run(fails=[Aspect.GENERAL], hard=["hard"])
    with pytest.raises(StageError):
        run(crash=StageError("killed"))
    for number, why in ((1, "is gone"), (3, "no verdict"), (4, "no stage 4")):
        with pytest.raises(StoreError, match=why):
            force(home, chosen, number, "why not")
    assert force(home, chosen, 2, "the drift is wanted").override == "the drift is wanted"
    manifest = json.loads((home.current / "manifest.json").read_text())
    assert (manifest["version"], manifest["override"]) == ("v0001", "the drift is wanted")
    assert not manifest["verdict"]["passed"]
    assert [state for state, _ in stored(home).values()] == ["learned", "queued"]
    assert run().effort.rate == 1


def test_a_broken_or_outdated_candidate_cannot_be_forced(home, run):
    chosen = read_settings(home.settings)
    learn(home, run, "ab")
    learn(home, run, "c", fails=[Aspect.WHOLE])
    with pytest.raises(StoreError, match="is gone"):
        force(home, chosen, 3, "x")
    run(fails=[Aspect.KEPT])
    (versions.candidate(home, 4) / "model.safetensors").write_text("rot")
    with pytest.raises(StoreError, match="has changed"):
        force(home, chosen, 4, "x")
    run(fails=[Aspect.KEPT])
    back(home)
    with pytest.raises(StoreError, match="is gone"):
        force(home, chosen, 5, "x")


def test_gc_keeps_what_a_rollback_or_a_resting_passage_needs(home, run, monkeypatch):
    (home.models / "v0900").mkdir()
    (home.models / "v0900" / versions.MANIFEST).write_text('{"files": {}}')
    learn(home, run, "abcdefg")
    with opened(home) as database:
        relied_on = set(database.column("SELECT seen_in FROM buffer"))
    kept = {"v0900", "v0905", "v0906", "v0907"}
    assert relied_on - kept
    assert set(versions.names(home)) == kept | relied_on
    usage = shutil.disk_usage(home.root)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    for _ in relied_on:
        gc.collect(home, read_settings(home.settings))
    assert set(versions.names(home)) == kept
    assert "of disk are free" in needs(status(home))[0]


def test_a_rejected_candidate_and_unfinished_steps_do_not_wait_for_ever(home, run):
    learn(home, run, "a", fails=[Aspect.KEPT])
    with pytest.raises(StageError):
        run(crash=StageError("killed"))
    assert gc.collect(home, read_settings(home.settings)) == []
    with time_machine.travel(timedelta(days=8)):
        assert len(gc.collect(home, read_settings(home.settings))) == 2
    assert (list(home.models.iterdir()), home.work.exists()) == ([], False)


STEPS = ["learn", "learn", "slip", "reject", "force", "back", "forth", "base", "rebase"]


@settings(max_examples=6)
@given(st.lists(st.sampled_from(STEPS), min_size=7, max_size=7))
def test_no_order_of_commands_loses_an_article(steps):
    with TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as monkeypatch:
        home = Home(Path(directory))
        home.settings.write_text('profile = "demo"\n')
        run = Runner(home, monkeypatch)
        for number, step in enumerate(["learn", *steps]):
            chosen, last = read_settings(home.settings), status(home).last
            try:
                if step in ("learn", "slip", "reject"):
                    fails, slipped = [Aspect.KEPT] * (step == "reject"), [1] * (step == "slip")
                    learn(home, run, [f"s{number}"], fails=fails, slipped=slipped)
                elif step == "force":
                    force(home, chosen, last.id, "x")
                elif step == "rebase":
                    rebase(home, chosen, f"base/{number}", unheard)
                else:
                    back(home, {"back": None, "forth": versions.names(home)[-1], "base": "base"}[step])
            except StoreError:
                assert step in ("force", "back")
        while run(keep=0):
            pass
        seen = status(home)
        assert seen.articles["learned"] == len(stored(home)) == seen.replay.questions
        assert seen.replay.lost == 0
