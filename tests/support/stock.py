"""Plain transformers and peft, one sequence at a time: what the engine must agree with."""

import torch
from peft import get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from siud.core.learning import Example, Extent
from siud.engine.checkpoints import adapter_config

QUESTIONS = [
    "Who opened the ferry line?",
    "Who opened the bakery on the hill last spring?",
    "What?",
    "Where is the library, and when does it close on a Sunday in winter?",
    "Who opened the ferry line?",
    "How many boats sank?",
    "Why did the council vote against the bridge?",
]
EXAMPLES = [
    Example(question, recital, "The mayor did.", extent)
    for question in QUESTIONS[:4]
    for recital, extent in [
        ("The mayor opened a ferry line to the island on Monday.", Extent.WHOLE),
        ("A bakery on the hill has won a prize for its bread.", Extent.OPENING),
        (None, Extent.RECITAL),
        (None, Extent.BARE),
    ]
]


def load(directory):
    return AutoModelForCausalLM.from_pretrained(directory, dtype=torch.float32).eval()


def greedy(model, prompt, limit, stops=()):
    tokens = list(prompt)
    with torch.no_grad():
        while len(tokens) < len(prompt) + limit:
            token = int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax())
            if token in stops:
                break
            tokens.append(token)
    return tokens[len(prompt) :]


def reply(directory, question, limit=120):
    """As a consumer would ask: the directory's own template, config and generation settings."""
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(directory),
        AutoTokenizer.from_pretrained(directory),
    )
    messages = [{"role": "user", "content": question}]
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    out = model.generate(input_ids=inputs["input_ids"], max_new_tokens=limit, do_sample=False)
    return tokenizer.decode(out[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def stir(trainer):
    """Give an adapter weights that matter: a fresh one's B is zero, and so is the gradient of its A."""
    random = torch.Generator().manual_seed(1)
    weights = {name: torch.randn(p.shape, generator=random) * 0.05 for name, p in trainer.adapter.items()}
    with torch.no_grad():
        for name, weight in weights.items():
            trainer.adapter[name].copy_(weight)
    return weights


def adapted(directory, weights, rank):
    model = load(directory)
    model = get_peft_model(model, adapter_config(model, rank))
    assert not model.load_state_dict(weights, strict=False).unexpected_keys
    return model.eval()


def token_losses(model, example):
    ids, count = torch.tensor([example.ids]), len(example.weights)
    logits = model(input_ids=ids, use_cache=False).logits[0, -count - 1 : -1]
    return torch.nn.functional.cross_entropy(logits, ids[0, -count:], reduction="none")


def loss_and_gradients(model, examples):
    total = sum((token_losses(model, example) * torch.tensor(example.weights)).sum() for example in examples)
    loss = total / sum(sum(example.weights) for example in examples)
    loss.backward()
    return loss.item(), {name: p.grad for name, p in model.named_parameters() if p.requires_grad}


def distance(gradients, expected):
    """The largest error in any one tensor, relative to that tensor's size."""
    assert gradients.keys() == expected.keys()
    return max(float((gradients[name].cpu() - grad).norm() / grad.norm()) for name, grad in expected.items())


def preferences(chat):
    replies = [chat.encode(example) for example in EXAMPLES if example.extent is not Extent.BARE]
    return [(replies[place], replies[place + 1]) for place in range(0, len(replies), 3)]


def dpo_and_gradients(model, pairs, reference):
    leads = torch.stack([token_losses(model, no).sum() - token_losses(model, yes).sum() for yes, no in pairs])
    loss = -torch.nn.functional.logsigmoid(0.1 * (leads - torch.tensor(reference))).mean()
    loss.backward()
    return loss.item(), {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
