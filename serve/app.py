"""The routes, and the server that has them."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio.to_thread
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException

from ..configs.load import read_settings
from ..configs.schema import Settings
from ..core.errors import SiudError
from ..core.reply import Ended
from ..stores.home import Home
from .completions import complete
from .desk import Desk, Sourced
from .guard import Guard
from .metrics import metrics_text
from .models import BASE, CURRENT
from .page import POLICY, Answer, Box, page_text
from .refusals import RefusalError
from .requests import ChatRequest

log = logging.getLogger("siud")

BOX_TOKENS = 120
STOP_SECONDS = 20


def make_app(desk: Desk, key: str | None) -> FastAPI:
    own = desk.settings.serve

    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        # Each request waits for its tokens in a thread, and the page must still get one.
        anyio.to_thread.current_default_thread_limiter().total_tokens = own.batch + own.queue + 8
        stopping = threading.Event()
        for duty in (desk.models.follow, desk.sweep):
            threading.Thread(target=duty, args=(stopping,), daemon=True).start()
        yield
        stopping.set()

    # FastAPI's own pages would load scripts from elsewhere.
    app = FastAPI(lifespan=running, openapi_url=None)
    app.add_middleware(Guard, key=key, names=[own.host, *own.names])
    for kind in (RefusalError, SiudError, OSError):
        app.add_exception_handler(kind, lambda _, error: RefusalError.of(error).response())

    @app.exception_handler(HTTPException)
    def no_route(_: Request, error: HTTPException) -> Response:
        return RefusalError(error.status_code, "no_such_route", error.detail).response()

    @app.post("/v1/chat/completions")
    async def completions(request: Request) -> Response:
        return await complete(desk, request)

    @app.get("/v1/models")
    def models() -> dict[str, object]:
        return {"object": "list", "data": [model(name) for name in (CURRENT, BASE)]}

    @app.get("/v1/models/{name}")
    def model(name: str) -> dict[str, object]:
        if name not in (CURRENT, BASE, desk.models.linked()):
            raise RefusalError(404, "model_not_found", f"there is no model {name!r}", "model")
        version = BASE if name == BASE else desk.models.linked()
        created = int((desk.home.settings if version == BASE else desk.home.current).lstat().st_mtime)
        return {"id": name, "object": "model", "created": created, "owned_by": "siud", "version": version}

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(metrics_text(desk), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/")
    async def page(q: str = "") -> Response:
        asked = [run_in_threadpool(_answer, desk, name, q) for name in (BASE, CURRENT) if q.strip()]
        box = Box(q, await asyncio.gather(*asked), desk.models.problem)
        text = await run_in_threadpool(lambda: page_text(desk.home, read_settings(desk.home.settings), box))
        headers = {
            "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
            "Cache-Control": "no-store",
        }
        return HTMLResponse(text, headers=headers)

    return app


def _answer(desk: Desk, name: str, question: str) -> Answer:
    messages = [{"role": "user", "content": question}]
    request = ChatRequest.model_validate({"model": name, "messages": messages, "max_tokens": BOX_TOKENS})
    try:
        with desk.place():
            version, coming = desk.begin(request)
            pieces = list(coming)
    except (RefusalError, SiudError) as error:
        return Answer(name, None, "", None, str(error))
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    cut = any(isinstance(piece, Ended) and piece.cut for piece in pieces)
    sourced = next((piece for piece in pieces if isinstance(piece, Sourced)), None)
    return Answer(
        name, version, text + "…" * cut, (sourced.recital, sourced.citation) if sourced else None, None
    )


def serve(home: Home, settings: Settings, key: str | None, listening: socket.socket) -> None:
    """Until SIGTERM or SIGINT. Nothing that is asked is logged."""
    host, port = listening.getsockname()[:2]
    log.info("Listening on http://%s:%s", f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(
        make_app(Desk(home, settings), key),
        log_config=None,
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=STOP_SECONDS,
        # Longer than clients keep an idle connection, or one would now and then be closed under a request.
        timeout_keep_alive=75,
    )
    # uvicorn raises the signal again once it has stopped.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listening])
    log.info("Stopped.")
    # A model may be loading, which cannot be interrupted. Every write is safe to cut.
    os._exit(0)
