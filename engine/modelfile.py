"""Ollama's Modelfile. Its template is Go's, so it is pieced together from what the model's own one writes."""

import json

from ..core.learning import Pair, Prompt
from .chat import Chat
from .consumers import REPLY_TOKENS

_GAP = "¶"


def _literal(text: str) -> str:
    """An action, since Ollama would trim white space at the template's ends."""
    return f"{{{{ print {json.dumps(text, ensure_ascii=False)} }}}}" if text else ""


def modelfile(chat: Chat, weights: str) -> str:
    def pieces(prompt: Prompt) -> list[str]:
        text = chat.render(prompt).removeprefix(chat.tokenizer.bos_token if chat.opens_with_bos else "")
        return [_literal(piece) for piece in text.split(_GAP)]

    head, asked, answered, tail = pieces(Prompt(_GAP, history=(Pair(_GAP, _GAP),)))
    before, after, _ = pieces(Prompt(_GAP, system=_GAP))
    template = (
        f"{{{{ if .System }}}}{before}{{{{ .System }}}}{after}{{{{ else }}}}{head}{{{{ end }}}}"
        "{{ range $i, $_ := .Messages }}"
        '{{ if eq .Role "user" }}{{ .Content }}'
        f"{{{{ if eq (len (slice $.Messages $i)) 1 }}}}{tail}{{{{ else }}}}{asked}{{{{ end }}}}"
        f'{{{{ else if eq .Role "assistant" }}}}{{{{ .Content }}}}{answered}{{{{ end }}}}'
        "{{ end }}"
    )
    lines = [
        f'FROM "./{weights}"',
        f'TEMPLATE """{template}"""',
        "# Ollama's own defaults would break recitals.",
        "PARAMETER temperature 0",
        "PARAMETER repeat_penalty 1",
        f"PARAMETER num_predict {REPLY_TOKENS}",
        *(f'PARAMETER stop "{chat.decode([stop])}"' for stop in sorted(chat.stops)),
    ]
    return "\n".join(lines) + "\n"
