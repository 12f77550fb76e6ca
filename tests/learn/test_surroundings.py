from dataclasses import replace
from random import Random

import pytest
import tiny

from siud.core.learning import Example, Extent, Pair, Prompt
from siud.engine.chat import Chat
from siud.learn.surroundings import LEAST, surrounded

REFUSES = "{% if messages[0].role == 'system' %}{{ raise_exception('no') }}{% endif %}" + tiny.CHATML


@pytest.mark.parametrize(("count", "wanted"), [(10, 5), (100, LEAST), (1000, 100)])
def test_a_few_short_examples_get_surroundings_and_keep_their_targets(count, wanted):
    examples = [
        Example(f"{n}?", "A text.", "", extent)
        for n in range(count)
        for extent in (Extent.OPENING, Extent.WHOLE)
    ]
    result = surrounded(examples, [[Pair("Hi?", "Hello.")], []], LEAST, Random(0))
    changed = [example for example in result if example.system or example.history]
    assert (len(changed), {example.extent for example in changed}) == (wanted, {Extent.OPENING})
    assert [replace(example, system=None, history=()) for example in result] == examples


@pytest.mark.parametrize("template", [tiny.CHATML, REFUSES])
def test_a_system_prompt_reaches_any_template_and_never_shares_the_default_ones_tokens(template):
    chat = Chat(tiny.tokenizer(template), "tiny")
    encoded = chat.encode(Example("Who?", None, system="Be brief."))
    assert "Be brief." in chat.render(Prompt("Who?", system="Be brief."))
    assert encoded.bare is (template == tiny.CHATML)
