"""Reading the cluster at any moment: history's range, use and shares, queues, nodes, decisions and what-ifs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from fairlog.errors import BadInput
from fairlog.events.requests.base import Request
from fairlog.projections import summaries
from fairlog.projections.moments import parse_moment, to_ms, to_timestamp
from fairlog.scheduler.clock import wall_clock
from fairlog.server import replays
from fairlog.server.backend import Caller, Moment, Views, When
from fairlog.server.bodies import described, parsed
from fairlog.server.replies import reply

router = APIRouter(tags=["cluster"])


class WhatIf(Request):
    change: Any = Field({}, description="`config`, `queues` and `nodes`, as keys and values or as YAML text.")
    add_nodes: int = 0
    like: str | None = None
    remove_nodes: tuple[str, ...] = ()


@router.get("/me")
async def me(call: Caller) -> Response:
    """The token's `name`, `role` and `queues`."""
    return reply({"name": call.token.name, "role": call.token.role, "queues": call.token.queues})


@router.get("/history")
async def history(call: Caller, when: Moment) -> Response:
    """The `first` and `last` cycles, and the `moment` asked for."""

    def read(views: Views) -> dict[str, Any]:
        log, manifest = call.backend.log, views.session.manifest
        named = {"first": 1, "last": manifest.cycle, "moment": views.cycle}
        sql = "SELECT cycle, time FROM stored.cycles WHERE cycle IN ($first, $last, $moment)"
        found = {row["cycle"]: row for row in views.session.run(sql, named).to_pylist()}
        facts: dict[str, Any] = {
            "position": manifest.position,
            "simulated": log.simulated,
            "scheduler": log.has_scheduler(),
        }
        facts["time"] = to_timestamp(views.time_ms)
        return {key: found.get(cycle) for key, cycle in named.items()} | facts

    return await call.page(when, read)


@router.get("/overview")
async def overview(
    call: Caller,
    when: Moment,
    since: Annotated[str | None, Query(description='A time, or a span before the moment such as "2h ago".')] = None,
    points: Annotated[int, Query(ge=2, le=1_000)] = 120,
    top: Annotated[int, Query(ge=1, le=1_000, description="How many queues, the largest first.")] = 12,
) -> Response:
    """Use by pool, and each queue's share against its fair share, over time."""

    def read(views: Views) -> dict[str, Any]:
        goes_on = when == When() and not call.backend.log.simulated
        until_ms = max(views.time_ms, wall_clock() if goes_on else 0)
        first = views.select("SELECT time FROM stored.cycles WHERE cycle = 1", {})
        since_ms = to_ms(first[0]["time"]) if first else until_ms
        try:
            since_ms = min(until_ms, max(since_ms, parse_moment(since, until_ms))) if since else since_ms
        except BadInput as error:
            raise BadInput(f"since: {error}") from None
        return summaries.overview(views.select, since_ms, until_ms, points, top)

    return await call.page(when, read)


@router.get("/queues")
async def queues(call: Caller, when: Moment) -> Response:
    """Each queue, with its jobs and its `shares` of each pool."""

    def read(views: Views) -> dict[str, Any]:
        pools = views.select("SELECT DISTINCT pool FROM node_history WHERE until IS NULL AND state <> 'removed'", {})
        return {"queues": summaries.queues(views.select), "pools": sorted(row["pool"] for row in pools)}

    return await call.page(when, read)


@router.get("/nodes")
async def nodes(call: Caller, when: Moment, limit: Annotated[int, Query(ge=1, le=100_000)] = 2_000) -> Response:
    """Each node with its pods and foreign pods, and the `holds`."""
    return await call.replay(replays.nodes, *when, limit)


@router.get("/decisions")
async def decisions(call: Caller, when: Moment, limit: Annotated[int, Query(ge=0, le=10_000)] = 200) -> Response:
    """One cycle's `inputs` and `steps`, and the cluster after it."""
    return await call.replay(replays.decisions, *when, limit)


@router.post("/whatif", openapi_extra=described(WhatIf.model_json_schema()))
async def whatif(
    call: Caller, when: Moment, body: Annotated[WhatIf, parsed(WhatIf)], limit: Annotated[int, Query(ge=0)] = 10_000
) -> Response:
    """One cycle again with a change, which is stored nowhere."""
    return await call.replay(replays.whatif, body.change, *when, limit, body.model_dump(exclude={"change"}))
