"""Tiny random models, with a tokenizer trained on the spot. They can learn, in seconds."""

from functools import cache

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

from siud.core.learning import Source
from siud.learn.general import shipped

CHATML = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nYou are a small model.<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
VOCABULARY = 2048
_ENCODER = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


@cache
def _trained():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    format_words = ["system\nuser\nassistant\n<think>\nNone\n</think>"] * 20
    tokenizer.train_from_iterator([*shipped("general"), *shipped("unread"), *format_words], trainer)
    return tokenizer.to_str()


def tokenizer(template=CHATML):
    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_trained()),
        eos_token="<|endoftext|>",
        pad_token="<|endoftext|>",
        chat_template=template,
    )


def chat_model(directory, architecture="llama", **changes):
    sizes = {
        "vocab_size": VOCABULARY,
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 3,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "max_position_embeddings": 2048,
        "initializer_range": 0.1,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
    }
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **sizes | changes))
    with torch.no_grad():
        for weight in model.parameters():
            # Norms start at one and biases at zero, where leaving them out would not show.
            if weight.dim() == 1:
                weight.add_(torch.randn_like(weight) * 0.1)
    model.save_pretrained(directory)
    tokenizer().save_pretrained(directory)
    return Source(str(directory))


def learner(directory):
    """Wide enough to memorise a few passages through an adapter."""
    return chat_model(
        directory,
        num_hidden_layers=2,
        hidden_size=128,
        head_dim=32,
        intermediate_size=256,
        tie_word_embeddings=True,
    )


def scorer(directory):
    inner = Tokenizer.from_str(_trained())
    inner.post_processor = processors.TemplateProcessing(
        single="<|im_start|> $A <|im_end|>", special_tokens=[("<|im_start|>", 1), ("<|im_end|>", 2)]
    )
    names = {"cls_token": "<|im_start|>", "sep_token": "<|im_end|>", "pad_token": "<|endoftext|>"}
    PreTrainedTokenizerFast(tokenizer_object=inner, model_max_length=256, **names).save_pretrained(directory)
    torch.manual_seed(0)
    AutoModel.from_config(AutoConfig.for_model("bert", **_ENCODER)).save_pretrained(directory)
    return directory


def judge(directory, kind="bert"):
    """An NLI model, or with `t5` one of UniEval's kind."""
    tokenizer().save_pretrained(directory)
    torch.manual_seed(0)
    if kind == "t5":
        sizes = {"d_model": 32, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}
        model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model(kind, vocab_size=VOCABULARY, **sizes))
    else:
        labels = dict(enumerate(["contradiction", "ENTAILMENT", "neutral"]))
        config = AutoConfig.for_model(kind, **_ENCODER, id2label=labels)
        model = AutoModelForSequenceClassification.from_config(config)
    model.save_pretrained(directory)
    return directory
