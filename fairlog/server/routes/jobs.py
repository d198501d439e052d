"""Reading jobs: lists, groups, one job, its explanation and its output."""

import base64
import codecs
import json
from contextlib import closing
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import Field

from fairlog.errors import BadInput
from fairlog.events.requests.base import Request, shown, suggestion
from fairlog.executors.output import AnyOutput, Chunk
from fairlog.projections import listing, summaries
from fairlog.projections.lookup import find_job
from fairlog.server import replays
from fairlog.server.backend import Caller, Moment, Views, When
from fairlog.server.bodies import described, parsed
from fairlog.server.roles import check_output

router = APIRouter(tags=["jobs"])
SORTS = [sign + name for name in listing.SORTS for sign in ("", "-")]
LIST_KEYS = {
    *("job", "search", "queue", "namespace", "job_set", "client_id", "user", "state", "label"),
    *("cycle", "at", "sort", "limit", "cursor", "by"),
}


async def _filters(
    call: Caller,
    job: Annotated[list[str] | None, Query(description="Ids, their beginnings, or names.")] = None,
    search: Annotated[str | None, Query(description="Part of a name, or the beginning of an id.")] = None,
    queue: Annotated[str | None, Query(description="This queue and those below it.")] = None,
    namespace: str | None = None,
    job_set: str | None = None,
    client_id: str | None = None,
    user: str | None = None,
    state: Annotated[list[str] | None, Query(description=", ".join(listing.STATES))] = None,
    label: Annotated[list[str] | None, Query(description="KEY=VALUE")] = None,
) -> dict[str, Any]:
    if unknown := sorted(call.request.query_params.keys() - LIST_KEYS):  # ignoring a filter would give other jobs
        raise BadInput(f"{shown(unknown[0])}: unknown parameter; {suggestion(unknown[0], sorted(LIST_KEYS))}")
    states = [each for listed in state or () for each in listed.split(",") if each]
    for each in states:
        _one_of("state", each, listing.STATES)
    if not all("=" in each for each in label or ()):
        raise BadInput("label: expected KEY=VALUE")
    labels = label and json.dumps(dict(each.split("=", 1) for each in label))
    given = {"words": job, "search": search, "queue": queue, "namespace": namespace, "job_set": job_set, "user": user}
    more = {"client_id": client_id, "states": states, "labels": labels}
    return {key: value for key, value in (given | more).items() if value}


def _one_of(field: str, given: str, choices: Any) -> None:
    if given not in choices:
        raise BadInput(f"{field}: expected one of {', '.join(choices)}")


Filters = Annotated[dict[str, Any], Depends(_filters)]
Limit = Annotated[int, Query(ge=1, le=10_000)]


@router.get("/jobs")
async def list_jobs(
    call: Caller,
    when: Moment,
    filters: Filters,
    sort: Annotated[str, Query(json_schema_extra={"enum": [*SORTS]})] = "-submitted_at",
    limit: Limit = 100,
    cursor: str | None = None,
) -> Response:
    """A page of `jobs`, and the `next` cursor."""
    _one_of("sort", sort, SORTS)
    return await call.page(when, lambda views: listing.page(views.select, filters, sort, limit, cursor))


@router.get("/jobs/groups")
async def count_jobs(
    call: Caller,
    when: Moment,
    filters: Filters,
    by: Annotated[str, Query(json_schema_extra={"enum": [*listing.GROUPS]})] = "state",
    limit: Limit = 1_000,
) -> Response:
    """The `total`, and the largest `groups` with their counts by state."""
    _one_of("by", by, listing.GROUPS)
    return await call.page(when, lambda views: listing.groups(views.select, filters, by, limit))


class Watched(Request):
    job_ids: list[str] | None = Field(None, description="Default: every job.")
    after: int | None = Field(None, ge=0, le=2**53, description="The `cycle` of the last reply.")


@router.post("/jobs/updates", openapi_extra=described(Watched.model_json_schema()))
async def job_updates(call: Caller, body: Annotated[Watched, parsed(Watched)]) -> Response:
    """The jobs' changes of state after a cycle or, without one, the state of each."""
    if body.job_ids is None and body.after is None:
        raise BadInput("job_ids: name the jobs, or give `after`")

    def read(views: Views) -> dict[str, Any]:
        return {"updates": [] if body.after == views.cycle else listing.updates(views.select, body.job_ids, body.after)}

    return await call.page(When(), read)


@router.get("/jobs/{job:path}/explanation")
async def explain_job(call: Caller, when: Moment, job: str, versus: str | None = None) -> Response:
    """Why it waits, ran where it did, or was preempted."""
    return await call.replay(replays.explanation, job, *when, versus)


@router.get("/jobs/{job:path}/output")
async def read_output(
    call: Caller,
    job: str,
    lease: Annotated[int | None, Query(description="Default: the first pod of the latest attempt.")] = None,
    offset: Annotated[int, Query(ge=0, le=2**53)] = 0,
    encoding: Literal["text", "base64"] = "text",
) -> Response:
    """Part of what one pod wrote. There may be more from `next_offset`, until a reply has `ended` and no `data`."""

    def read(views: Views) -> dict[str, Any]:
        found = find_job(views.session.run, job, views.cycle)
        check_output(call, views, found.number)
        pods = summaries.pods(views.select, found.number)
        chosen = [
            pod for pod in pods if (pod["attempt"] == pods[-1]["attempt"] if lease is None else pod["lease"] == lease)
        ]
        if not chosen:
            if lease is not None:
                raise BadInput("lease: the job has had no such pod")
            return {"lease": None, "kept": False, **_encoded(Chunk(0, b"", False), encoding)}
        pod = chosen[0]
        with closing(AnyOutput(call.backend.log)) as output:
            chunk = output.read(pod["node"], pod["lease_id"], offset)
        missing = Chunk(offset, b"", pod["ended_at"] is not None)
        return {"lease": pod["lease"], "kept": chunk is not None, **_encoded(chunk or missing, encoding)}

    return await call.page(When(), read, "output")


# Last, since a name may hold a slash.
@router.get("/jobs/{job:path}")
async def get_job(call: Caller, when: Moment, job: str) -> Response:
    """The `job`, its `timeline` and `pods`, whom it was `preempted_by` and whom it `preempted`."""
    return await call.page(
        when, lambda views: summaries.job(views.select, find_job(views.session.run, job, views.cycle).number)
    )


def _encoded(chunk: Chunk, encoding: str) -> dict[str, Any]:
    """As text, a character that the chunk cuts in two is left for the next."""
    if encoding == "base64":
        data, used = base64.b64encode(chunk.data).decode(), len(chunk.data)
    else:
        data, used = codecs.utf_8_decode(chunk.data, "replace", chunk.ended and len(chunk.data) < 4)
    return {"data": data, "offset": chunk.offset, "next_offset": chunk.offset + used, "ended": chunk.ended}
