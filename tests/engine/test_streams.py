from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
import stock
import tiny

from siud.core.errors import ModelError, TooLongError
from siud.core.learning import Pair, Prompt
from siud.core.reply import Ended, Recited, Reply, Sampling
from siud.engine.model import load_model
from siud.engine.speaker import Speaker
from siud.engine.streams import Streams

STOPS = frozenset(range(0, tiny.VOCABULARY, 23))


@pytest.mark.parametrize("architecture", ["llama", "gemma3_text", "gpt2"])
def test_callers_that_come_and_go_each_get_what_they_would_alone(tmp_path, cpu, architecture):
    source, random = tiny.chat_model(tmp_path, architecture), Random(0)
    model, plain = load_model(source, cpu, base=True), stock.load(source.name)
    streams = Streams(model.network, 4, 256)
    jobs = [
        (model.chat.prompt(Prompt(q * random.randint(1, 3))), random.randint(1, 30))
        for q in stock.QUESTIONS * 3
    ]

    def write(job):
        abandoned = streams.tokens(job[0], 200, frozenset(), Sampling(1.0))
        next(abandoned)
        abandoned.close()
        return list(streams.tokens(*job, STOPS, Sampling()))

    with ThreadPoolExecutor(7) as pool:
        assert list(pool.map(write, jobs)) == [stock.greedy(plain, *job, STOPS) for job in jobs]
    assert 1 < streams.widest <= 4


def test_a_seed_repeats_a_sample_and_a_failure_costs_only_its_own_batch(tmp_path, cpu):
    streams = Streams(load_model(tiny.chat_model(tmp_path), cpu, base=True).network, 4, 256)

    def write(*sampling):
        return list(streams.tokens([5, 6], 12, frozenset(), Sampling(*sampling)))

    with pytest.raises(ModelError):
        list(streams.tokens([10**6], 5, STOPS, Sampling()))
    assert write(1.0, 0.9, 7) == write(1.0, 0.9, 7) != write(1.0, 0.9, 8)
    assert write(1.0, 0.0) == write(1e-30) == write()


def test_a_stop_ends_the_answer_wherever_the_tokens_divide_it(tmp_path, cpu):
    speaker = Speaker(load_model(tiny.chat_model(tmp_path), cpu, base=True), 2, 64)
    first, *parts, last = speaker.reply(Prompt("Who?"), Sampling(), 30)
    assert (first, last.cut, last.answer_tokens) == (Recited(None), True, 30)
    whole = "".join(parts)
    for start in range(1, len(whole) - 9, 7):
        _, *parts, last = speaker.reply(Prompt("Who?"), Sampling(), 30, [stop := whole[start : start + 7]])
        assert isinstance(last, Ended)
        assert ("".join(parts), last.cut) == (whole[: whole.index(stop)], False)
    with pytest.raises(TooLongError, match="the limit is 64"):
        speaker.reply(Prompt("Who?", history=(Pair("word " * 64, "Yes."),)), Sampling())


@pytest.mark.parametrize("rest", ["", "\n</think>\nIt is Paris.", " <think>\nNone\n</think>\nRome."])
def test_an_answer_that_is_asked_for_ends_at_a_stray_marker_as_a_served_one_does(tmp_path, cpu, rest):
    model = load_model(tiny.chat_model(tmp_path), cpu, base=True)
    for words in (None, 25):
        replies = model.reply(["Where?"], 2, words=words, parse=lambda _: Reply("News.", f"Paris.{rest}"))
        assert replies == [Reply("News.", "Paris.")]
