"""Resuming, hooks, backups and the doctor."""

import stat
from functools import partial
from types import SimpleNamespace

import pytest
from command import Siud
from scripted import queue, status, stored

from siud.configs.hardware import allowed_memory
from siud.configs.load import resolve
from siud.core import progress
from siud.core.errors import StageError
from siud.core.progress import begin, unheard
from siud.core.verdict import Aspect
from siud.daemon.advice import needs
from siud.daemon.choose import MAX_RESUMED_FAILURES
from siud.daemon.hooks import run_hooks
from siud.daemon.work import Journal
from siud.stores import versions


def crash(run, **settings):
    with pytest.raises(StageError):
        run(crash=StageError("killed"), **settings)
    return run.plan.resumes


def hooked(**hooks):
    return resolve({"profile": "demo", "hooks": hooks}, "test")


def test_a_stage_resumes_unless_its_grounds_have_changed_or_it_keeps_failing(home, run):
    queue(home, "a")
    assert crash(run) is None
    queue(home, "b")
    assert [crash(run, schedule={"poll_minutes": 1}) for _ in range(MAX_RESUMED_FAILURES - 1)] == [1, 1]
    assert len(run.plan.passages) == 1
    assert "3 stages in a row" in needs(status(home))[0]
    assert (crash(run), len(run.plan.passages)) == (None, 2)
    assert crash(run, seed=5) is None
    assert run(seed=5).version == "v0001"
    assert (run.plan.resumes, home.work.exists()) == (5, False)


def test_a_resumed_stage_has_the_seconds_of_its_finished_steps(tmp_path, monkeypatch):
    now = [0]
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: now[0]))

    def spend(journal, step, seconds):
        begin(journal.stopwatch, step)
        now[0] += seconds
        return step

    for _ in range(2):
        journal = Journal(tmp_path, lambda do: do(), unheard)
        assert journal.kept("trained", str, partial(spend, journal, "Training", 60)) == "Training"
        spend(journal, "Gate", 5)
        assert journal.stopwatch.read() == {"Training": 60, "Gate": 5}


def test_a_hook_is_told_of_each_event_and_its_failure_undoes_nothing(home, run):
    tell = 'echo "$SIUD_EVENT $SIUD_STAGE $SIUD_MODEL" >> told'
    queue(home, "$(touch hostile)")
    run(fails=[Aspect.KEPT])
    run()
    warnings = []
    run_hooks(
        home,
        hooked(after_promotion=f"{tell}; nosuchprogram", after_rejection=tell),
        unheard,
        warnings.append,
    )
    assert (home.root / "told").read_text() == f"rejection 1 \npromotion 2 {home.models / 'v0001'}\n"
    assert warnings == ["hooks.after_promotion, run for v0001, ended with status 127"]
    assert (status(home).current, needs(status(home))) == ("v0001", [])
    home.settings.write_text('profile = "demo"\nhooks.after_promotion = "still set"\n')
    assert len(needs(status(home))) == 1
    for name, hook, needed in (("b", "sleep 600 & wait", ["was stopped after 0.1 seconds"]), ("c", "", [])):
        queue(home, name)
        run()
        run_hooks(home, hooked(after_promotion=hook, timeout_seconds=0.1), unheard, warnings.append)
        assert [notice.error.partition("v0002, ")[2] for notice in status(home).failed_hooks] == needed


def test_a_backup_makes_a_new_home_or_mends_a_ruined_one(home, run, tmp_path):
    siud, backup = Siud(home.root), tmp_path / "it's a backup"
    (home.root / "mine.jsonl").write_text('{"question": "Who?", "answer": "Pim"}\n')
    home.settings.write_text('profile = "demo"\n[gate]\nmust_hold = "mine.jsonl"\n')
    queue(home, "a")
    run(keep=0)
    queue(home, "b")
    assert "v0001" in siud("backup", backup).stdout
    assert stat.S_IMODE(backup.stat().st_mode) == 0o700
    assert "exists already" in siud("backup", backup, status=2).stderr

    fresh = Siud(tmp_path / "fresh")
    fresh("restore", backup)
    assert "1 version" in fresh("check").stdout
    assert stored(fresh.home) == {"a": ("learned", None), "b": ("queued", "b")}
    assert stat.S_IMODE((fresh.home.current / "model.safetensors").stat().st_mode) == 0o644

    run()
    home.database.write_text("rot")
    (home.models / "v0001" / "model.safetensors").write_text("rot")
    assert "--force" in siud("restore", backup, status=1).stderr
    siud("restore", backup, "--force")
    assert "knows nothing of v0002" in siud("check").stdout
    assert run().version == "v0003"


def test_another_homes_versions_are_never_taken_for_a_backups(home, run, tmp_path):
    siud = Siud(home.root)
    for name in "ab":
        queue(home, name)
        run()
    siud("backup", tmp_path / "backup")
    (home.models / "v0001" / "model.safetensors").write_text("another home's")
    versions.seal(home.models / "v0001", versions.manifest(home.models / "v0001"))
    assert "is not the backup's v0001" in siud("restore", tmp_path / "backup", "--force", status=1).stderr


def test_a_damaged_backup_or_version_is_refused(home, run, tmp_path):
    siud, backup = Siud(home.root), tmp_path / "backup"
    queue(home, "a")
    run()
    siud("backup", backup)
    (backup / "v0001" / "model.safetensors").write_text("rot")
    assert "the backup is damaged" in siud("restore", backup, "--force", status=1).stderr
    assert "not a whole backup" in siud("restore", tmp_path, "--force", status=1).stderr
    siud("check")
    (home.current / "model.safetensors").write_text("rot")
    assert "has changed" in siud("backup", tmp_path / "second", status=1).stderr
    assert not list(tmp_path.glob("*second*"))


def test_the_doctor_names_what_is_wrong(siud, site, learner, scorer):
    siud.init_tiny(learner, scorer, storage__keep_versions=10**12)
    siud("feeds", "add", site.feed())
    siud("feeds", "add", f"{site.root}/gone")
    siud.home.state.chmod(0o755)
    lines = [line.split(maxsplit=1) for line in siud("doctor", status=1).stdout.splitlines()]
    assert [rest[:11].strip() for mark, rest in lines if mark == "FAIL"] == ["permissions", "disk", "feed 2"]
    assert len(lines) == 8


def test_memory_is_the_least_that_any_control_group_allows(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "a" / "memory.max").write_text("4096\n")
    (tmp_path / "a" / "b" / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text("0::/a/b\n")
    assert allowed_memory(tmp_path, tmp_path / "own") == 4096
