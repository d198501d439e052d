"""History as a stream of server-sent events. Each reader pulls at its own pace, so one that stalls costs nothing."""

import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Header, Query
from fastapi.responses import StreamingResponse

from fairlog.errors import BadInput, FairlogError
from fairlog.events.log import Stream
from fairlog.projections.moments import to_timestamp
from fairlog.server.backend import Call, Caller
from fairlog.server.replies import encode

router = APIRouter(tags=["events"])
PAGE = 2_000
POLL_S = 0.25
KEEP_ALIVE_S = 15
_EVENTS = "FROM events WHERE position > $after AND position <= $until ORDER BY position"


@router.get("/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def events(
    call: Caller,
    after: Annotated[int | None, Query(ge=0, description="A position. Default: the present one.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, description="Replaces `after`.")] = None,
    follow: Annotated[bool, Query(description="Go on when it has caught up.")] = True,
    cycles_only: bool = False,
) -> StreamingResponse:
    """Each row of the `events` view as an `event`, and a `cycle` whenever the stream has caught up."""
    first = await call.run(
        "streams", lambda: _read(call, after if last_event_id is None else last_event_id, cycles_only)
    )
    stream = _stream(call, first, follow, cycles_only)
    return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


def _read(call: Call, after: int | None, cycles_only: bool) -> tuple[bytes, int, int | None]:
    """Messages, the position that they reach, and the end of `decisions` if they have caught up with it."""
    end = call.backend.log.end(Stream.DECISIONS)
    with call.views() as views:
        last = views.session.manifest.position
        if after is not None and after > last:
            raise BadInput(f"after: the log ends at position {last}")
        start = last if after is None or cycles_only else after
        until = min(last, start + PAGE)
        rows = views.select(_EVENTS, {"after": start, "until": until}) if until > start else []
    messages = b"".join(_message("event", row["position"], row) for row in rows)
    if until < last:
        return messages, until, None
    reached = {"cycle": views.cycle, "time": to_timestamp(views.time_ms), "position": last}
    return messages + _message("cycle", last, reached), last, end


def _message(kind: str, position: int, content: dict[str, Any]) -> bytes:
    return b"event: %b\nid: %d\ndata: %b\n\n" % (kind.encode(), position, encode(content))


async def _stream(
    call: Call, read: tuple[bytes, int, int | None], follow: bool, cycles_only: bool
) -> AsyncIterator[bytes]:
    backend, (messages, position, end) = call.backend, read
    yield messages
    spoke = time.monotonic()
    try:
        while (follow or end is None) and not backend.stopping.is_set():
            await anyio.sleep(0 if end is None else POLL_S)
            if not backend.tokens.find(call.request.scope["secret"]):
                return
            if end != await call.run("streams", lambda: backend.log.end(Stream.DECISIONS)):
                messages, position, end = await call.run("streams", partial(_read, call, position, cycles_only))
            elif time.monotonic() > spoke + KEEP_ALIVE_S:
                messages = b": nothing new\n\n"
            else:
                continue
            yield messages
            spoke = time.monotonic()
    except FairlogError as error:
        yield _message("error", position, {"error": str(error), "field": None})
