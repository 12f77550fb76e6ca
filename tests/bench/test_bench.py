"""`siud bench` as a user runs it, on a tiny random model."""

import json
import signal

import pytest
import tiny
from command import NEWS

from siud.core.errors import ModelError
from siud.engine.consistency import Consistency

ASKED = [
    ("Who began a boat service?", "Brandt"),
    ("What earned a prize?", "rye"),
    ("Which bird got out?", "Pim"),
]


def lines(file, *records):
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    return file


def test_two_sets_by_two_recipes_with_a_stop_on_the_way(siud, learner, scorer, tmp_path):
    siud.init_tiny(
        learner, scorer, bench__consistency=tiny.judge(tmp_path / "nli"), replay__keep_text_stages=0
    )
    rows = (
        news | {"questions": [{"question": q, "answers": [a]}]}
        for news, (q, a) in zip(NEWS, ASKED, strict=True)
    )
    lines(tmp_path / "arc_easy.jsonl", {"question": "Which is wet?", "choices": ["water", "sand"], "gold": 0})
    lines(tmp_path / "dolly.jsonl", {"instruction": "Greet me.", "output": "Hello."})
    command = [
        "bench",
        lines(tmp_path / "corpus.jsonl", *rows),
        "--documents=2",
        "--sets=2",
        "--general",
        tmp_path,
    ]
    command += ["--recipe=associative:general=4", "--recipe=default"]

    with siud.start(*command) as first:
        next(line for line in first.stderr if line.startswith("default, set 2"))
        first.send_signal(signal.SIGTERM)
        assert first.wait() == 130
    second = siud(*command)
    assert "default, set 1" not in second.stderr
    assert [line.split()[0] for line in second.stdout.splitlines()[3:7]] == [
        "closed",
        "open",
        "retrieval",
        "default",
    ]

    third = siud(*command, "--json")
    assert "Loading" not in third.stderr
    (directory,) = (siud.home.root / "bench").iterdir()
    report = json.loads(third.stdout)
    assert report == json.loads((directory / "results.json").read_text())
    assert (directory / "retention.png").read_bytes().startswith(b"\x89PNG")
    default, paper = report["recipes"].values()
    assert (default["buffer"]["not_regenerated"]["count"], default["buffer"]["not_regenerated"]["of"]) == (
        0,
        2,
    )
    assert (default["false_recall_unread"]["of"], default["ability"]["arc_easy"]["of"]) == (1, 1)
    assert paper["tokens"] == pytest.approx(default["tokens"], rel=0.05)
    assert [len(row) for row in paper["accuracy_by_set"]] == [1, 2]
    assert [rate["of"] for rate in report["baselines"]["closed"]["accuracy_by_set"]] == [1, 1]
    assert default["quality_when_new"][1] == pytest.approx(default["quality_by_set"][1], abs=1e-4)
    assert (default["self_prompted"], paper["self_prompted"]["questioned"]["of"]) == (None, 2)
    assert siud.json("articles") == []
    assert siud.json("status")["current"] is None
    stored = (directory / "default/state/siud.duckdb").read_bytes()
    assert not any(question.encode() in stored for question, _ in ASKED)


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_consistency_is_a_mean_over_sentences_by_either_kind_of_model(tmp_path, kind):
    judge, source = Consistency(str(tiny.judge(tmp_path, kind))), NEWS[0]["text"]
    (one,), (other,) = (judge.of([(claim, source)]) for claim in ("A ferry opened.", "It rained."))
    assert 0 < one < 1
    assert one != other
    assert judge.of([("A ferry opened. It rained.", source)]) == pytest.approx([(one + other) / 2])
    assert judge.of([("", source)]) == [0]
    texts = ["A ferry opened. It rained.", "", "It rained."]
    together = judge.of([(text, source) for text in texts] * 45)
    assert together == pytest.approx([(one + other) / 2, 0, other] * 45, abs=1e-5)


def test_a_model_that_cannot_judge_consistency_is_named(scorer):
    with pytest.raises(ModelError, match="is no NLI model"):
        Consistency(str(scorer))
