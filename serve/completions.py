"""`/v1/chat/completions`, whole or as a stream of events."""

import json
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import ExitStack

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from ..core.errors import SiudError
from ..core.reply import Ended
from .desk import Desk, Pieces, Sourced
from .refusals import RefusalError
from .requests import read_request

MAX_BODY_BYTES = 1 << 20


class _Events(StreamingResponse):
    """It gives up its place and its slot however it ends, even if it never began."""

    def __init__(self, events: AsyncIterator[str], held: ExitStack) -> None:
        super().__init__(events, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})
        self._held = held

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await super().__call__(scope, receive, send)


async def complete(desk: Desk, http: Request) -> Response:
    request = read_request(await _body(http))
    with ExitStack() as held:
        held.enter_context(desk.place())
        version, pieces = await run_in_threadpool(desk.begin, request)
        held.callback(pieces.close)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": version}
        if request.stream:
            usage = bool(request.stream_options and request.stream_options.include_usage)
            return _Events(_events(head, pieces, usage=usage), held.pop_all())
        message: dict[str, object] = {"role": "assistant", "reasoning_content": None, "source": None}
        answer = ""
        while not isinstance(piece := await run_in_threadpool(next, pieces), Ended):
            if await http.is_disconnected():
                return Response(status_code=499)
            answer += piece if isinstance(piece, str) else ""
            message |= _delta(piece)
    choice = {"index": 0, "message": message | {"content": answer}, "finish_reason": _reason(piece)}
    return JSONResponse(head | {"object": "chat.completion", "choices": [choice], "usage": _usage(piece)})


async def _body(http: Request) -> bytes:
    body = bytearray()
    async for part in http.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise RefusalError(
                400, "context_length_exceeded", "the request is over 1 MB; shorten it", "messages"
            )
    return bytes(body)


async def _events(head: dict[str, object], pieces: Pieces, *, usage: bool) -> AsyncIterator[str]:
    def event(delta: dict[str, object] | None, reason: str | None = None, **rest: object) -> str:
        choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": reason}]
        return (
            f"data: {json.dumps(head | {'object': 'chat.completion.chunk', 'choices': choices} | rest)}\n\n"
        )

    yield event({"role": "assistant", "content": ""})
    try:
        while not isinstance(piece := await run_in_threadpool(next, pieces), Ended):
            yield event(_delta(piece))
    except (SiudError, OSError) as error:
        yield f"data: {json.dumps(RefusalError.of(error).body)}\n\n"
        return
    yield event({}, _reason(piece))
    if usage:
        yield event(None, usage=_usage(piece))
    yield "data: [DONE]\n\n"


def _delta(piece: Sourced | str) -> dict[str, object]:
    if isinstance(piece, str):
        return {"content": piece}
    return {"reasoning_content": piece.recital, "source": piece.citation.as_json()}


def _reason(ended: Ended) -> str:
    return "length" if ended.cut else "stop"


def _usage(ended: Ended) -> dict[str, object]:
    written = ended.recital_tokens + ended.answer_tokens
    return {
        "prompt_tokens": ended.prompt_tokens,
        "completion_tokens": written,
        "total_tokens": ended.prompt_tokens + written,
        "completion_tokens_details": {"reasoning_tokens": ended.recital_tokens},
    }
