"""A chat completion's request, as OpenAI defines it, and the prompt that it makes."""

from itertools import groupby
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..core.learning import Pair, Prompt
from ..core.reply import Sampling, parse_reply
from ..core.text import printable
from .refusals import RefusalError

Stop = Annotated[str, Field(max_length=200)]


class _Part(BaseModel):
    type: str
    text: str = ""


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            for part in (part for part in self.content if part.type != "text"):
                raise RefusalError(
                    400, "unsupported", f"only text is understood, not {part.type}", "messages"
                )
            return printable("\n".join(part.text for part in self.content)).strip()
        return printable(self.content or "").strip()


class _StreamOptions(BaseModel):
    include_usage: bool = False


class ChatRequest(BaseModel):
    """Penalties, and fields that are not here, are ignored."""

    model_config = ConfigDict(allow_inf_nan=False)

    model: str = "current"
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    seed: int | None = None
    stop: Stop | Annotated[list[Stop], Field(max_length=16)] | None = None
    user: str | None = None
    memory: Literal[True, False, "close"] | None = None
    n: int | None = None
    tools: list[object] | None = None
    logprobs: bool | None = None
    response_format: dict[str, object] | None = None

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.temperature or 0.0, 1.0 if self.top_p is None else self.top_p, self.seed)

    @property
    def stops(self) -> list[str]:
        return list(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or ()))

    @property
    def prompt(self) -> Prompt:
        """Templates want the roles in turn, so one role's messages in a row are joined."""
        system = [m.text for m in self.messages if m.role in ("system", "developer")]
        spoken = (message for message in self.messages if message.role in ("user", "assistant"))
        turns = [(role, "\n\n".join(m.text for m in own)) for role, own in groupby(spoken, lambda m: m.role)]
        if not turns or turns[-1][0] != "user" or not turns[-1][1].strip():
            raise RefusalError(
                400, "invalid_request", "the last message must be the user's, with text", "messages"
            )
        texts = [""] * (turns[0][0] != "user") + [text for _, text in turns]
        history = (Pair(q, parse_reply(a).answer) for q, a in zip(texts[::2], texts[1::2], strict=False))
        return Prompt(texts[-1], "", tuple(history), "\n\n".join(system).strip() or None)


def read_request(body: bytes) -> ChatRequest:
    try:
        request = ChatRequest.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"][:3]))
        raise RefusalError(
            400, "invalid_request", f"{where or 'the body'}: {first['msg']}", where or None
        ) from None
    asked = {
        "n": request.n not in (None, 1),
        "tools": request.tools,
        "logprobs": request.logprobs,
        "response_format": (request.response_format or {}).get("type", "text") != "text",
    }
    for name in (name for name, wanted in asked.items() if wanted):
        raise RefusalError(400, "unsupported", f"this value of {name} is not supported", name)
    if request.memory and not request.user:
        raise RefusalError(400, "invalid_request", "memory needs a user", "user")
    return request
