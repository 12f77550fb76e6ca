"""The commands that need no model."""

import os
import stat
import subprocess
import sys

import pytest
from command import NEWS


@pytest.fixture
def ready(siud):
    siud("init", "--profile", "demo")
    return siud


def test_init_says_what_it_picked_and_never_overwrites(siud):
    assert "run `siud init`" in siud("status", status=1).stderr
    assert "train.rank" in siud("init", "--set", "train.rnak=4", status=2).stderr
    assert "./nowhere" in siud("init", "--model", "./nowhere", status=2).stderr
    assert not siud.home.root.exists()
    assert ", since " in siud("init", "--set", "seed=5", umask=0o077).stdout
    modes = [
        stat.S_IMODE(path.stat().st_mode) for path in (siud.home.root, siud.home.models, siud.home.state)
    ]
    assert modes == [0o755, 0o755, 0o700]
    assert "exists already" in siud("init", status=1).stderr
    assert "seed = 5" in siud.home.settings.read_text()


def test_an_empty_home_says_what_to_do(ready):
    assert "Next: Add a feed" in ready("status").stdout
    assert ready("run", "--once").stdout == "Nothing is queued.\n"
    assert "All is sound" in ready("check").stdout
    seen = ready.json("status")
    assert (seen["current"], seen["articles"]["queued"], seen["replay"]["questions"]) == (None, 0, 0)
    assert "no version v0007" in ready("ask", "Who?", "--model", "7", status=1).stderr


def test_feeds_are_added_polled_listed_and_removed(ready, site, tmp_path):
    good = site.feed({"title": "[bold]Ferry&#x9b;2J\x7f", "description": NEWS[0]["text"]})
    secret = site.root.replace("//", "//me:hunter2@") + "/gone"
    (tmp_path / "feeds.opml").write_text(
        f'<opml><body><outline><outline xmlUrl="{good}"/></outline></body></opml>', "utf-8-sig"
    )
    runs = [
        ready("feeds", "add", secret),
        ready("feeds", "add", tmp_path / "feeds.opml"),
        ready("feeds", "add", good),
    ]
    ready("feeds", "add", "file:///etc/passwd", status=2)
    runs += [polled := ready("ingest", status=1), listed := ready("feeds", "list"), ready("status")]
    assert "feed 1" in polled.stderr
    assert polled.stdout == "1 new article queued.\n"
    assert ["404" in line for line in listed.stdout.splitlines()] == [True, False]
    assert not any("hunter2" in run.stdout + run.stderr for run in runs)
    assert all(line.isprintable() and "[bold]Ferry" in line for line in ready("articles").stdout.splitlines())
    ready("feeds", "remove", "1")
    ready("feeds", "remove", "1", status=1)
    assert ready("ingest").stdout == "0 new articles queued, 1 seen before.\n"


def test_add_keeps_what_it_can_read_and_names_the_rest(ready, tmp_path):
    ready.add(NEWS[0] | {"title": "Ferry", "url": "https://a.test/1"})
    (tmp_path / "more.jsonl").write_text('{"text": \n{"text": "An owl escaped."}\n')
    added = ready("add", tmp_path / "gone.txt", tmp_path / "more.jsonl", tmp_path / "news.jsonl", status=1)
    assert added.stdout == "1 new article queued, 1 seen before.\n"
    assert "gone.txt" in added.stderr
    assert "more.jsonl line 1" in added.stderr
    assert ready.json("articles")[0] == {
        "id": "ferry",
        "url": "https://a.test/1",
        "title": "Ferry",
        "published": "2031-03-04T00:00:00+00:00",
        "state": "queued",
        "reason": None,
        "text": NEWS[0]["text"],
    }


def test_commands_at_the_same_time_wait_for_each_other(ready, tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.txt").write_text(f"Story number {number}.")
    started = [ready.start(*command) for n in range(4) for command in (["add", f"{n}.txt"], ["status"])]
    assert [(process.communicate()[1], process.returncode) for process in started] == [("", 0)] * 8
    assert ready.json("status")["articles"]["queued"] == 4


def test_check_finds_a_damaged_database(ready):
    ready.add(*NEWS)
    content = ready.home.database.read_bytes()
    ready.home.database.write_bytes(content.replace(b"Halden", b"Holden"))
    assert "Problem: the database" in ready("check", status=1).stdout


def test_status_imports_nothing_heavy(ready):
    ready.add(*NEWS)
    code = "from siud.cli.main import main; main()"
    environment = os.environ | {"SIUD_HOME": str(ready.home.root)}
    run = subprocess.run(
        [sys.executable, "-PX", "importtime", "-c", code, "status"],
        env=environment,
        capture_output=True,
        text=True,
    )
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "3 queued" in run.stdout
    assert "duckdb" in imported
    assert not imported & {"torch", "transformers", "numpy", "pandas", "trafilatura", "httpx"}
