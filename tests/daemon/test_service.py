"""The real daemon, with a real worker and a tiny random model."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from datetime import timedelta

import pytest
from command import NEWS

from siud.benchmarks import kills, soak
from siud.benchmarks.rig import Rig, until, workers

NEVER = {"schedule.min_passages": 99, "schedule.max_wait_hours": 8000}


@pytest.fixture
def rig(tmp_path, learner, scorer):
    return lambda settings=None: Rig(tmp_path, (learner, scorer), settings or {})


def test_it_learns_by_itself_and_every_command_works_meanwhile(rig, site, tmp_path):
    rig = rig({"hooks.after_promotion": 'echo "$SIUD_EVENT $SIUD_VERSION" >> told; exit 7 # hunter2'})
    address = site.feed({"description": NEWS[0]["text"]}).replace("//", "//me:hunter2@")
    rig.siud("feeds", "add", f"{address}?token=hunter2", "--no-pages")
    with rig.daemon() as daemon:
        (worker,) = until(lambda: workers(daemon.pid))
        os.kill(worker, signal.SIGSTOP)
        assert f"already running in {rig.home.root}, as process {daemon.pid}" in rig.siud("run", status=1)
        assert "Now       stage 1: " in rig.siud("status")
        polls = len(site.requested)
        until(lambda: len(site.requested) > polls + 1)
        for command in ("stages", "check", "gc", "articles"):
            rig.siud(command)
        os.kill(worker, signal.SIGCONT)
        until(lambda: list(rig.home.work.glob("material*")))
        os.kill(worker, signal.SIGSTOP)
        rig.siud("pause")
        assert (workers(daemon.pid), rig.status().last.state) == ([], "interrupted")
        assert "paused" in rig.siud("run", "--once")
        rig.siud("resume")
        until(lambda: rig.status().failed_hooks)
        rig.siud("backup", tmp_path / "backup")
        assert "run for v0001, ended with status 7" in rig.siud("status", "--check", status=1)
        shown = rig.siud("status") + rig.siud("status", "--json") + rig.siud("explain", 2)
    assert daemon.returncode == 0
    log = rig.log.read_text()
    assert (log.count("Resuming"), log.count("Answering general prompts")) == (1, 1)
    assert (rig.home.root / "told").read_text() == "promotion v0001\n"
    assert "hunter2" not in log + shown + (rig.home.current / "manifest.json").read_text()


def test_the_notify_protocol_a_reload_and_a_stop_in_mid_stage(rig, tmp_path):
    rig = rig(NEVER)
    rig.add(NEWS[0]["text"])
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0siud-test-{os.getpid()}")
        systemd.settimeout(120)
        messages = iter(lambda: systemd.recv(4096).decode(), None)

        def expect(start):
            return next(message for message in messages if message.startswith(start))

        told = {
            "NOTIFY_SOCKET": f"@siud-test-{os.getpid()}",
            "WATCHDOG_USEC": "400000",
            "JOURNAL_STREAM": "1:2",
        }
        rig.environment |= told
        with rig.daemon() as daemon:
            assert next(messages).startswith("READY=1\nSTATUS=")
            expect("WATCHDOG=1")
            expect("STATUS=Idle; the next stage starts at")
            good = rig.home.settings.read_text()
            rig.home.settings.write_text(good + "\n[stag]\nx = 1")
            daemon.send_signal(signal.SIGHUP)
            assert "MONOTONIC_USEC=" in expect("RELOADING=1")
            expect("READY=1")
            rig.home.settings.write_text(good.replace("min_passages = 99", "min_passages = 1"))
            assert "keeps its old settings" in rig.siud("status", "--check", status=1)
            assert rig.status().last is None
            daemon.send_signal(signal.SIGHUP)
            expect("STATUS=Loading the models")
            (worker,) = workers(daemon.pid)
            daemon.terminate()
            expect("STOPPING=1")
    assert (daemon.returncode, os.access(f"/proc/{worker}", os.F_OK)) == (0, False)
    assert (rig.status().last.state, rig.siud("status", "--check")) == ("interrupted", "Nothing needs you.\n")
    assert {line[:3] for line in rig.log.read_text().splitlines()} == {"<3>", "<6>"}


def test_polling_goes_on_when_the_clock_jumps_and_a_death_is_shown(rig, site):
    rig = rig(NEVER)
    rig.siud("pause")
    rig.siud("feeds", "add", site.feed(), "--no-pages")
    rig.siud("feeds", "add", f"{site.root}/gone")
    with rig.daemon() as daemon:
        until(lambda: rig.status().feeds[1].error)
        for number, years in enumerate((30, -45, 16), 1):
            rig.move_clock(timedelta(365 * years))
            site.feed({"description": NEWS[number - 1]["text"]})
            until(lambda: rig.status().articles["queued"] == number)  # noqa: B023
        assert "feed 2 has failed for" in rig.siud("status", "--check", status=1)
        daemon.kill()
    assert "the daemon ended without being stopped" in rig.siud("status", "--check", status=1)
    rig.siud("check")


def test_random_kills(rig):
    figures = kills.kills(rig(), 3, seed=1)
    assert figures["stages"]["promoted"]
    assert figures["articles"]["queued"] == 0


def test_a_short_soak(rig):
    days = [
        {"id": one["id"], "title": one["text"], "text": f"{one['text']} " * 9, "published": f"2031-03-0{day}"}
        for day, one in enumerate(NEWS, 1)
    ]
    figures = soak.soak(rig(soak.SETTINGS | {"replay.passages": 1}), days, 3, reject_every=2)
    assert figures["stages"]["rejected"]
    assert (figures["stages"].total(), figures["errors_logged"]) == (3, 0)
    assert len(set(figures["days"]["open_files"])) == 1
    assert figures["days"]["versions"][-1] <= 2


FILL = """
import json, os, shutil, signal, sys
from pathlib import Path
from siud.benchmarks.rig import Rig, until, workers
rig = Rig(Path(sys.argv[1]), sys.argv[2:4], {})
rig.log = Path(sys.argv[4])
rig.add(sys.argv[5])
ballast = rig.home.root.with_name("ballast")
with rig.daemon() as daemon:
    until(lambda: (step := rig.status().step) and step.progress.step.startswith(("Training", "Drilling")))
    os.kill(worker := workers(daemon.pid)[0], signal.SIGSTOP)
    with ballast.open("wb", buffering=0) as stream:
        try:
            while stream.write(bytes(4096)):
                pass
        except OSError:
            pass
    # The reserve is room enough for so tiny a model.
    rig.siud("status")
    with ballast.open("ab") as stream:
        stream.write(bytes(max(0, shutil.disk_usage(ballast).free - (1 << 20))))
    os.kill(worker, signal.SIGCONT)
    until(lambda: " error: " in rig.log.read_text())
    full = [str(rig.home.current.readlink()) if rig.home.current.is_symlink() else None]
    ballast.unlink()
    until(lambda: rig.status().current)
print(json.dumps([*full, rig.siud("check"), rig.status().articles["learned"]]))
"""


def test_a_disk_that_fills_while_saving_heals_when_there_is_room(tmp_path, learner, scorer):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=48m none "$0" && exec "$@"', disk]
    if subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, for a small disk")
    arguments = (disk, learner, scorer, tmp_path / "log", NEWS[0]["text"])
    done = subprocess.run(
        [*mounted, sys.executable, "-P", "-c", FILL, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    while_full, checked, learned = json.loads(done.stdout)
    assert (while_full, learned) == (None, 1)
    assert "All is sound" in checked
    assert re.search("No space left|make room", (tmp_path / "log").read_text())
