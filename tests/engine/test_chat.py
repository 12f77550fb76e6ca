import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from siud.core.errors import ModelError
from siud.core.learning import Example, Extent, Prompt
from siud.core.reply import parse_reply
from siud.core.text import fingerprint
from siud.engine.chat import Chat

MARKERS = [
    "<|im_end|>",
    "<|im_start|>",
    "</think>",
    "<think>",
    "<tool_call>",
    "<",
    "|",
    "news ",
    "\n",
    "{{ 1 }}",
]


@pytest.fixture(scope="module")
def chat():
    tokenizer = tiny.tokenizer()
    tokenizer.add_tokens(["<tool_call>"])
    return Chat(tokenizer, "tiny")


def test_an_example_is_the_models_own_template_with_only_the_reply_as_target(chat):
    example = chat.encode(Example("Who?", "Ann won.", "Ann.", Extent.WHOLE))
    split = len(example.ids) - len(example.weights)
    asked = chat.tokenizer.apply_chat_template(
        [{"role": "user", "content": "Who?"}], add_generation_prompt=True
    )
    assert list(example.ids[:split]) == asked["input_ids"]
    assert chat.decode(example.ids[split:]) == "<think>\nAnn won.\n</think>\nAnn.<|im_end|>"
    assert (
        chat.decode(chat.prefix) == "<|im_start|>system\nYou are a small model.<|im_end|>\n<|im_start|>user\n"
    )


def test_an_examples_weight_scales_the_loss_on_its_block(chat):
    plain, heavy = (chat.encode(Example("Who?", None, extent=Extent.OPENING, weight=n)) for n in (1, 2))
    assert (heavy.ids, heavy.weights) == (plain.ids, tuple(2 * weight for weight in plain.weights))


@given(st.lists(st.sampled_from(MARKERS), min_size=1).map("".join))
def test_text_never_becomes_a_control_token_and_still_matches_its_fingerprint(chat, text):
    def controls(example):
        return [token for token in chat.encode(example).ids if token in chat.tokenizer.added_tokens_decoder]

    example = Example(text, f"A {text}", text, Extent.WHOLE)
    assert controls(example) == controls(Example("a", "b", "c", Extent.WHOLE))
    encoded = chat.encode(example)
    assert fingerprint(
        parse_reply(chat.reply_text(encoded.ids[-len(encoded.weights) :])).recital
    ) == fingerprint(f"A {text}")


def test_a_template_that_opens_the_reasoning_block_itself():
    chat = Chat(tiny.tokenizer(tiny.CHATML + "{% if add_generation_prompt %}<think>\n{% endif %}"), "tiny")
    example = chat.encode(Example("Who?", "Ann won."))
    assert chat.decode(example.ids).endswith("assistant\n<think>\nAnn won.\n</think>\n")
    assert parse_reply(chat.reply_text(example.ids[-len(example.weights) :])).recital == "Ann won."
    assert chat.decode(chat.prompt(Prompt("Who?"), direct=True)).endswith("</think>\n\n")


def test_a_model_with_no_template_is_refused():
    with pytest.raises(ModelError, match="model tiny has no chat template"):
        Chat(tiny.tokenizer(None), "tiny")


def test_a_sentencepiece_reply_keeps_the_space_after_its_start():
    inner = Tokenizer(models.WordLevel({"</s>": 0, "▁Who": 1, "▁won": 2}, unk_token="</s>"))
    inner.pre_tokenizer, inner.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    chat = Chat(
        PreTrainedTokenizerFast(tokenizer_object=inner, eos_token="</s>", chat_template=tiny.CHATML), "tiny"
    )
    assert chat.decode([2], "Who") == "Who won"
