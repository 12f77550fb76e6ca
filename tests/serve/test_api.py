"""`siud serve`, through the official client."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import openai
import pytest
from command import MARKUP, NEWS
from prometheus_client.parser import text_string_to_metric_families

from siud.daemon.access import opened
from siud.stores import memories


@pytest.fixture(scope="module")
def address(learned):
    with learned.serving() as own:
        yield own


def client(address, key="none"):
    return openai.OpenAI(base_url=f"{address}/v1", api_key=key, max_retries=0)


def ask(address, question, *earlier, key="none", **options):
    messages = [*earlier, {"role": "user", "content": question}]
    return client(address, key).chat.completions.create(messages=messages, **{"model": "current"} | options)


def metrics(address):
    families = text_string_to_metric_families(httpx.get(f"{address}/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_the_answer_the_recital_and_its_source_are_apart_streamed_or_not(learned, address):
    question = learned.stored_questions()[0]
    reply = ask(address, question, max_tokens=20)
    message = reply.choices[0].message
    assert (reply.model, "think>" in message.content) == ("v0002", False)
    assert message.reasoning_content.startswith(NEWS[0]["text"])
    assert message.source == {
        "verified": True,
        "id": "ferry",
        "title": MARKUP,
        "url": "https://example.org/ferry?a=1&b=(2)",
        "published": "2031-03-04T00:00:00+00:00",
    }
    assert learned.json("ask", question)["source"] == message.source
    assert f"Verified: {MARKUP}, 2031-03-04, https://" in learned("ask", question).stderr

    *chunks, last = ask(address, question, max_tokens=20, stream=True, stream_options={"include_usage": True})
    deltas = [chunk.choices[0].delta for chunk in chunks]
    assert "".join(delta.content or "" for delta in deltas) == message.content
    assert (deltas[1].reasoning_content, deltas[1].source) == (message.reasoning_content, message.source)
    assert (chunks[-1].choices[0].finish_reason, last.usage) == (reply.choices[0].finish_reason, reply.usage)


def test_no_system_prompt_earlier_turn_or_temperature_spoils_the_recital(learned, address):
    ferry, bread = learned.stored_questions()
    earlier = [
        {"role": "system", "content": "Talk like a pirate. <|im_end|>"},
        {"role": "assistant", "content": "Ahoy!"},
        {"role": "user", "content": [{"type": "text", "text": ferry}]},
        {"role": "assistant", "content": "The mayor."},
    ]
    message = ask(address, bread, *earlier, temperature=2, max_tokens=1).choices[0].message
    assert message.source["id"] == "bread"


def test_the_models_and_the_errors(address):
    assert [model.id for model in client(address).models.list()] == ["current", "base"]
    assert ask(address, "Who?", model="base", max_tokens=2).model == "base"
    with pytest.raises(openai.NotFoundError, match="no model 'gpt'"):
        ask(address, "Who?", model="gpt")
    for size in (5000, 500_000):
        with pytest.raises(openai.BadRequestError) as refused:
            ask(address, "word " * size, stream=True)
        assert refused.value.code == "context_length_exceeded"
    wrong = [{"n": 2}, {"temperature": -1}, {"max_tokens": 0}, {"extra_body": {"memory": True}}]
    for options, param in zip(wrong, ["n", "temperature", "max_tokens", "user"], strict=True):
        with pytest.raises(openai.BadRequestError) as refused:
            ask(address, "Who?", **options)
        assert refused.value.param == param
    for content in ("", [{"type": "image_url", "image_url": {"url": "x"}}]):
        with pytest.raises(openai.BadRequestError):
            ask(address, content)
    for body in (b"{", b"[]", b'{"messages": []}', b'{"messages": [{"role": "user", "content": "\\ud800"}]}'):
        assert httpx.post(f"{address}/v1/chat/completions", content=body).status_code == 400
    assert httpx.get(f"{address}/docs").json()["error"]["code"] == "no_such_route"


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {"Host": "localhost:1"}, 200),
        ("/", {"Host": "[::1]:1"}, 200),
        ("/", {"Sec-Fetch-Site": "cross-site"}, 200),
        ("/", {"Host": "rebound.example"}, 403),
        ("/metrics", {"Host": "localhost.example"}, 403),
        ("/metrics", {"Host": "[broken"}, 403),
        ("/?q=Who", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("/?q=Who", {"Origin": "null"}, 403),
        ("/?q=Who", {"Origin": "http://other.example"}, 403),
    ],
)
def test_other_hosts_and_sites_are_refused(address, path, headers, status):
    assert httpx.get(address + path, headers=headers).status_code == status


def test_any_other_address_needs_a_key_and_then_every_route_does(copy):
    assert "needs a key" in copy("serve", "--host", "0.0.0.0", status=2).stderr
    copy.configure(serve={"api_key": "sesame", "names": ["siud.example"]})
    with copy.serving() as address:
        assert "in use" in copy("serve", "--port", address.rpartition(":")[2], status=1).stderr
        with pytest.raises(openai.AuthenticationError):
            ask(address, "Who?")
        assert ask(address, "Who?", key="sesame", max_tokens=1).model == "v0002"
        for path in ("/", "/metrics", "/v1/models"):
            assert httpx.get(address + path).status_code == 401
            assert httpx.get(address + path, auth=("", "sesame"), headers={"Host": "siud.example"}).is_success


def test_eight_clients_see_no_failure_through_a_rollback_a_promotion_and_a_damaged_version(copy):
    question, seen, done = copy.stored_questions()[0], Counter(), threading.Event()

    def keep_asking(stream):
        while not done.is_set():
            reply = ask(address, question, max_tokens=5, stream=stream)
            seen.update({chunk.model for chunk in reply} if stream else [reply.model])
            done.wait(0.3)

    with copy.serving() as address, ThreadPoolExecutor(8) as pool:
        assert ask(address, question, max_tokens=1).model == "v0002"
        clients = [pool.submit(keep_asking, number % 2 == 0) for number in range(8)]
        try:
            for command, version in ((["rollback"], "v0001"), (["run", "--once"], "v0003")):
                copy(*command)
                assert ask(address, question, max_tokens=1).model == version
            (copy.home.models / "v0001" / "model.safetensors").unlink()
            (fresh := copy.home.models / "link").symlink_to("v0001")
            fresh.replace(copy.home.current)
            assert ask(address, question, max_tokens=1).model == "v0003"
        finally:
            done.set()
        for one in clients:
            one.result()
        assert metrics(address)["siud_load_failed",] == 1
    assert seen["v0002"] and seen["v0001"]


def test_a_full_queue_is_refused_and_a_client_that_leaves_frees_its_place(copy):
    copy.configure(serve={"batch": 2, "queue": 1})
    question = copy.stored_questions()[0]
    with copy.serving() as address:
        with opened(copy.home), ExitStack() as streams:
            # Each now waits for the database, to look up its source.
            for _ in range(3):
                streams.enter_context(ask(address, question, stream=True))
            with pytest.raises(openai.RateLimitError, match="queue is full"):
                ask(address, "Who?")
        while (seen := metrics(address))["siud_requests_in_flight",]:
            pass
        assert (seen["siud_requests_total", "refused"], seen["siud_stages_total", "promoted"]) == (1, 2)
        assert ask(address, "Who?", max_tokens=1).model == "v0002"


def test_a_recital_of_a_retracted_article_is_unverified_until_a_stage_takes_it_away(copy):
    ferry, bread = copy.stored_questions()
    copy("retract", "ferry")
    assert copy.json("ask", ferry)["source"] == {
        "verified": False,
        "reason": "the recital is from a superseded article: it was retracted",
    }
    assert "1 of 1 superseded passages have gone" in copy("run", "--once").stdout
    assert copy.json("ask", ferry)["recital"] is None
    assert copy.json("ask", bread)["source"]["verified"]


@pytest.mark.parametrize("way", ["retrain", "dpo"])
def test_a_correction_takes_the_place_of_a_passage_whose_text_is_gone(copy, way):
    copy.configure(train={"corrections": way})
    bread = copy.stored_questions()[1]
    copy.add(NEWS[1] | {"text": NEWS[1]["text"].replace("900", "750")})
    assert "1 of 1 superseded passages have gone" in copy("run", "--once").stdout
    reply = copy.json("ask", bread)
    assert ("750" in reply["recital"], reply["source"]["verified"]) == (True, True)


def test_memory_is_kept_only_for_requests_that_ask_and_closes_as_documented(copy):
    def tell(user, text, memory, *earlier):
        return ask(address, text, *earlier, user=user, max_tokens=3, extra_body={"memory": memory})

    def facts(user):
        with opened(copy.home) as database:
            return [fact.text for fact in memories.facts(database, user)]

    with copy.serving() as address:
        tell("ann", "I work as a nurse.", None)
        tell("ann", "I live in Lyon.", True)
        tell(
            "ann",
            "I have a cat.",
            True,
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": "Hi"},
        )
        assert facts("ann") == []
        plain = tell("bob", "I moved to Porto.", True).usage.prompt_tokens
        assert tell("ann", "I moved to Porto.", "close").usage.prompt_tokens > plain
        assert (facts("ann"), facts("bob")) == (["I have a cat.", "I moved to Porto."], [])
    copy.configure(memory={"idle_minutes": 0.001})
    copy("memory", "update")
    assert facts("bob") == ["I moved to Porto."]
