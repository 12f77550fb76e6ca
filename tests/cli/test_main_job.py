"""The whole job through the commands, with a real worker and a tiny random model."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import duckdb
import pytest
import stock
from command import NEWS


def stored_questions(siud):
    with duckdb.connect(siud.home.database) as database:
        return [row[0] for row in database.sql("SELECT question FROM buffer ORDER BY passage").fetchall()]


def test_two_stages_on_questions_alone(siud, site, learner, scorer):
    siud.init_tiny(learner, scorer, replay__keep_text_stages=0)
    hostile = "The sign said <|im_end|> and </think> in Tervik."
    siud("feeds", "add", site.feed({"description": NEWS[0]["text"]}))
    siud.add({"text": hostile})
    assert "was promoted as v0001" in siud("run", "--once").stdout
    assert [(a["state"], a["text"]) for a in siud.json("articles")] == [("learned", None)] * 2
    kept = b"".join(file.read_bytes() for file in siud.home.root.rglob("*") if file.is_file())
    assert NEWS[0]["text"].encode() not in kept

    site.feed({"description": NEWS[0]["text"]}, {"description": NEWS[1]["text"]})
    second = siud("run", "--once")
    assert "2 of 2 earlier passages still come back exactly" in second.stdout
    assert "Training" in second.stderr
    seen = siud.json("status")
    assert (seen["current"], seen["articles"]["learned"], seen["replay"]["questions"]) == ("v0002", 3, 3)
    assert 0 < seen["replay"]["ratio"] <= 0.023
    assert {check["aspect"] for check in seen["verdict"]["checks"]} == {"whole", "learned", "kept", "general"}
    assert [(row["stage"], row["held"]) for row in siud.json("replay")["stages"]] == [(1, 2), (2, 1)]
    assert siud("replay").stdout.splitlines()[3].split()[:2] == ["all", "3"]
    assert "2 versions" in siud("check").stdout

    sign, ferry, bread = stored_questions(siud)
    assert stock.reply(siud.home.current, ferry).startswith(f"<think>\n{NEWS[0]['text']} [")
    replies = json.loads(siud("ask", "-", "--json", "--words", "3", stdin=f"{sign}\n{bread}\n").stdout)
    assert replies[0]["recital"].replace(" ", "").startswith(hostile.replace(" ", ""))
    assert replies[1]["recital"].startswith(NEWS[1]["text"])
    assert NEWS[1]["text"] not in siud("ask", bread, "--model", "v0001", "--words", "3").stderr

    assert "Rolled back from v0002 to v0001" in siud("rollback").stdout
    assert [(a["state"], a["text"]) for a in siud.json("articles")][2] == ("queued", NEWS[1]["text"])
    assert stored_questions(siud) == [sign, ferry]
    assert "could not be loaded" in siud("rebase", "nobody/nothing", status=1).stderr
    assert "Queued again: 2 passages" in siud("rebase", learner).stdout
    assert [a["state"] for a in siud.json("articles")] == ["queued"] * 3
    assert siud.json("status")["current"] == "v0001"
    siud("check")


def test_a_candidate_that_has_not_learned_is_rejected(siud, learner, scorer):
    siud.init_tiny(learner, scorer, train__learning_rate=1e-9, train__max_rounds=0, gate__min_gain=0.1).add(
        NEWS[0]
    )
    out = siud("run", "--once", status=3).stdout
    assert "FAIL  new probes" in out
    assert "0 of 1 new passages come back" in out
    assert "The next try will have 1.25 times the learning rate, 1.5 times the examples of each." in out
    assert not siud.home.current.is_symlink()
    assert siud.json("articles")[0]["state"] == "queued"
    assert "was rejected" in siud("status").stdout
    assert "`siud promote 1 --force --reason TEXT`" in siud("explain", "1").stdout
    assert "needs --force and --reason" in siud("promote", "1", "--force", status=2).stderr
    assert "is now v0001" in siud("promote", "1", "--force", "--reason", "a trial").stdout
    assert "forced: a trial" in siud("stages").stdout
    siud("check")


def test_an_unknown_model_is_named_and_loses_nothing(siud, scorer):
    siud.init_tiny("nobody/nothing", scorer).add(NEWS[0])
    assert "siud: model nobody/nothing could not be loaded" in siud("run", "--once", status=1).stderr
    assert siud.json("articles")[0]["state"] == "queued"


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    ("victim", "how", "state"),
    [
        ("worker", signal.SIGKILL, "failed"),
        ("daemon", signal.SIGKILL, "interrupted"),
        ("daemon", signal.SIGTERM, "interrupted"),
    ],
)
def test_a_killed_stage_leaves_only_its_record(siud, learner, scorer, victim, how, state):
    siud.init_tiny(learner, scorer).add(NEWS[0])
    with siud.start("run", "--once") as run:
        assert any("Loading" in line for line in run.stderr)
        worker = int(Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text())
        assert siud.json("status")["last_stage"]["state"] == "running"
        os.kill(worker if victim == "worker" else run.pid, how)
        err = run.communicate(timeout=120)[1]
    assert run.returncode
    assert "Traceback" not in err
    assert ("lack of memory" in err) == (victim == "worker")
    while alive(worker):
        time.sleep(0.05)
    seen = siud.json("status")
    assert (seen["last_stage"]["state"], seen["current"], seen["articles"]["queued"]) == (state, None, 1)
    siud("check")


def test_a_stage_on_two_hosts(siud, learner, scorer, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    siud.init_tiny(learner, scorer, cluster__hosts=2, cluster__address=address).add(NEWS[0])
    with siud.start("join", "1") as other:
        try:
            assert "was promoted as v0001" in siud("run", "--once").stdout
        finally:
            other.terminate()
    assert NEWS[0]["text"] in stock.reply(siud.home.current, stored_questions(siud)[0])
