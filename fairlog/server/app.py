"""The application: routes under /api/v1, the console at /, and errors as JSON."""

from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from fairlog.errors import FairlogError
from fairlog.events.requests import Fault
from fairlog.server import spec
from fairlog.server.backend import Backend, Caller
from fairlog.server.guard import Guard, Limits
from fairlog.server.metrics import scrape
from fairlog.server.replies import Error, Refused, error_reply, reply
from fairlog.server.routes import adaptdl, changes, cluster, events, jobs, sql

API = "/api/v1"
CONSOLE = Path(__file__).with_name("console")


def create_app(backend: Backend, limits: Limits | None = None) -> ASGIApp:
    summary = "A batch and GPU scheduler on an event log."
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="fairlog", version="1", summary=summary, openapi_url=None, redirect_slashes=False)
    app.state.backend = backend
    errors: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Error, "description": "The request is wrong or not allowed, and nothing was changed."},
        503: {"model": Error, "description": "The log cannot be reached or read."},
    }
    for routes in (changes, jobs, cluster, sql, events):
        app.include_router(routes.router, prefix=API, responses=errors)
    app.include_router(adaptdl.router)
    described = cache(lambda: spec.document(app))
    app.get(f"{API}/openapi.json", include_in_schema=False)(lambda: reply(described()))
    app.get("/healthz", include_in_schema=False)(_healthy)
    app.get("/metrics", include_in_schema=False)(_metrics)
    app.router.default = StaticFiles(directory=CONSOLE, html=True, check_dir=False)
    for kind in (FairlogError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _as_json)
    return Guard(app, backend.tokens, limits or Limits())


async def _healthy() -> Response:
    return Response("ok\n", media_type="text/plain")


async def _metrics(call: Caller) -> Response:
    def read() -> bytes:
        with call.views() as views:
            return scrape(call.backend.log, views.select, call.backend.cycle_times)

    return Response(await call.run("pages", read), media_type="text/plain; version=0.0.4")


async def _as_json(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Input ")
        error = Refused(400, str(Fault(cause[0].lower() + cause[1:], *first["loc"][1:])))
    elif isinstance(error, HTTPException):
        response = error_reply(Refused(error.status_code, error.detail.lower()))
        response.headers.update(error.headers or {})
        return response
    elif not isinstance(error, FairlogError):
        error = Refused(500, "this is a fault in fairlog; the server's own output says more")
    return error_reply(error)
