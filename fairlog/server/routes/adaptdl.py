"""The two calls that AdaptDL's library makes to its supervisor. The secret in the address is good for one job."""

import hmac
import time
from contextlib import suppress
from functools import partial
from typing import Annotated

import anyio
from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from fairlog.errors import FairlogError
from fairlog.executors.supervisor import secret_of
from fairlog.ingester.client import Client
from fairlog.server import replays
from fairlog.server.backend import Backend
from fairlog.server.bodies import document_of
from fairlog.server.replies import Refused, reply

router = APIRouter(prefix="/adaptdl/{job_id}/{secret}", include_in_schema=False)
POLL_S = 0.5
HINTS_IN_A_MINUTE = 30  # the library sends two


async def _backend(request: Request, job_id: str, secret: str) -> Backend:
    backend: Backend = request.app.state.backend
    if not hmac.compare_digest(secret.encode(), secret_of(backend.job_key, job_id).encode()):
        raise Refused(401, "secret: this is not that job's address")
    return backend


Checked = Annotated[Backend, Depends(_backend)]


@router.get("/discover/{name:path}/{group}")
async def discover(
    backend: Checked, job_id: str, group: int, timeout: Annotated[float, Query(ge=0, le=60)] = 30
) -> Response:
    """Each rank's host, once all have started. The library asks again after a 408, and dies of any other error."""
    until = time.monotonic() + timeout
    while True:
        with suppress(FairlogError):
            ask = partial(backend.workers.call, replays.hosts, job_id, group)
            if (hosts := await to_thread.run_sync(ask, limiter=backend.lanes["adaptdl"])) != b"[]":
                return reply(hosts)
        if time.monotonic() >= until or backend.stopping.is_set():
            raise Refused(408, "not every replica has started")
        await anyio.sleep(POLL_S)


@router.put("/hints/{name:path}")
async def hints(backend: Checked, job_id: str, request: Request) -> Response:
    if backend.hints.add(job_id) > HINTS_IN_A_MINUTE:
        raise Refused(429, f"a job may send {HINTS_IN_A_MINUTE} hints a minute")
    event = {"type": "curve_reported", "job_id": job_id, "hints": document_of(await request.body()).data}
    client = Client(backend.log, sender=job_id, confirm=False)
    await to_thread.run_sync(client.publish, event, limiter=backend.lanes["writes"])
    return reply({})
