import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tiny

from siud.bench.memory_measures import mark
from siud.bench.orders import Marking
from siud.configs.load import resolve
from siud.core.memory import Turn
from siud.core.progress import unheard


@pytest.fixture
def judge():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            score = 90 if "fluency" in asked["messages"][0]["content"] else 40
            self.send_response(
                200 if (self.path, asked["model"]) == ("/v1/chat/completions", "wise") else 404
            )
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": f"Score: {score}"}}]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_a_fact_matches_only_its_own_speakers(scorer, cpu):
    own = {"gate": {"scorer": str(scorer), "scorer_layers": 1}, "bench": {"embedder": str(scorer)}}
    wanted = (Turn("a", "I play the old piano."), Turn("b", "I live in Oslo."))
    written = (wanted[0], Turn("c", wanted[1].text), Turn("c", "So."))
    marks = mark(Marking(resolve({"profile": "demo"} | own, "test"), (written,), (wanted,)), cpu, unheard)
    assert (marks["match"]["value"], marks["precision"]["count"], marks["precision"]["of"]) == (0.5, 1, 3)
    assert marks["f1"] == pytest.approx(2 * 8 / (9 + 8))


def test_the_command_measures_a_method_and_asks_the_judge_that_is_set(siud, tmp_path, learner, scorer, judge):
    turns = [
        {"speaker": "a", "text": "I live in Oslo. And you?"},
        {"speaker": "b", "text": "I have two dogs."},
    ]
    session = {
        "turns": turns,
        "facts": {"a": ["I live in Oslo."], "b": ["I have two dogs."]},
        "next_opening": "Hi",
    }
    (file := tmp_path / "chats.jsonl").write_text(json.dumps({"sessions": [session] * 2}))
    siud.init_tiny(learner, scorer, bench__embedder=scorer, bench__consistency=tiny.judge(tmp_path / "nli"))
    command = ("memory", "bench", file, "--train", file, "--method", "dpo", "--set", f"bench.judge={judge}")
    assert "answered 404" in siud(*command, status=1).stderr
    assert "by the judge" in siud(*command, "--set", "bench.judge_model=wise").stdout
    results = json.loads((tmp_path / "siud-memory-bench" / "results.json").read_text())
    assert results["dpo"]["judge"] == {"fluency": 90, "coherence": 40, "consistency": 40}
    assert results["untuned"]["update"]["match"]["value"] == 1
