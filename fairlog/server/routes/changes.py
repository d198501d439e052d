"""Every write: jobs, selections of jobs, queues, nodes and raw events. Each answers with its recorded outcome."""

import hashlib
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import BaseModel, Field, RootModel

from fairlog.ingester import submission
from fairlog.ingester.client import Client
from fairlog.ingester.files import Document
from fairlog.ingester.outcomes import Outcome, overall
from fairlog.ingester.submission import Submission
from fairlog.server import replays
from fairlog.server.backend import Call, Caller
from fairlog.server.bodies import described, document_of, parsed
from fairlog.server.replies import reply
from fairlog.server.roles import check_writer, permitted
from fairlog.server.spec import body_of

router = APIRouter(tags=["changes"])
Timeout = Annotated[float, Query(ge=0, le=60, description="Seconds to wait for the scheduler's answer.")]
Number = Annotated[int, Field(ge=0, lt=2**63)]


class Stored(BaseModel):
    status: Literal["stored"]
    job_id: str
    name: str
    reason: str
    ticket: tuple[str, Number, Number, Number, Number, Number]


async def _waiting(
    confirm: Annotated[bool, Query(description="With false, answer `stored` as soon as it is durable.")] = True,
    timeout: Timeout = 30,
) -> dict[str, Any]:
    return {"confirm": confirm, "timeout": timeout}


Waiting = Annotated[dict[str, Any], Depends(_waiting)]


@router.post("/jobs", openapi_extra=body_of("job_submitted", many=True))
async def submit(
    call: Caller,
    waiting: Waiting,
    idempotency_key: Annotated[
        str, Header(description="Makes a repeat harmless, as each job's `client_id` does.")
    ] = "",
) -> Response:
    """One job or a list of jobs. There is an outcome for each, in order. If one is malformed, none is stored."""

    def check(body: Document) -> Submission:
        checked = submission.of_jobs(body, call.token.name)
        return _keyed(checked, idempotency_key) if idempotency_key else checked

    return await _write(call, check, waiting, _each)


@router.post("/jobs/dry-run", openapi_extra=body_of("job_submitted", many=True))
async def dry_run(call: Caller) -> Response:
    """What the next cycle would do with one job or a list of jobs. Nothing is stored."""
    check_writer(call)
    body = await call.request.body()
    checked = await call.run("writes", lambda: permitted(call, submission.of_jobs(document_of(body), call.token.name)))
    return await call.replay(replays.verdicts, checked.expansion.events)


@router.post("/jobs/cancel", openapi_extra=body_of("job_cancelled"))
async def cancel(call: Caller, waiting: Waiting) -> Response:
    """Cancels the unfinished jobs that match every key given."""
    return await _write(call, lambda body: _one(call, body, "job_cancelled"), waiting, _whole)


@router.post("/jobs/reprioritize", openapi_extra=body_of("job_reprioritized"))
async def reprioritize(call: Caller, waiting: Waiting) -> Response:
    """Sets the priority of the unfinished jobs that match every key given."""
    return await _write(call, lambda body: _one(call, body, "job_reprioritized"), waiting, _whole)


@router.post("/queues", openapi_extra=body_of("configured"))
async def apply(call: Caller, waiting: Waiting) -> Response:
    """Changes queues and configuration, all or none."""
    return await _write(call, lambda body: submission.of_config(body, call.token.name), waiting, _whole)


@router.post("/nodes/{node:path}/{action}")
async def change_node(
    call: Caller, node: str, action: Literal["cordon", "uncordon", "drain"], waiting: Waiting
) -> Response:
    """As the commands of these names do."""
    event = Document({"name": node, "cordoned": action != "uncordon", "drain": action == "drain"})
    return await _write(call, lambda _: _one(call, event, "node_cordoned"), waiting, _whole)


@router.post("/events", openapi_extra=body_of("", many=True))
async def publish(call: Caller, waiting: Waiting) -> Response:
    """Raw events, of the types that the token's role allows. If one is malformed, none is stored."""
    return await _write(call, lambda body: submission.of_events(body, call.token.name), waiting, _each)


@router.post("/outcomes", openapi_extra=described({"type": "array", "items": Stored.model_json_schema()}))
async def await_outcomes(
    call: Caller, body: Annotated[RootModel[list[Stored]], parsed(RootModel[list[Stored]])], timeout: Timeout = 30
) -> Response:
    """Waits for the answer to outcomes that were only `stored`."""
    check_writer(call)
    stored = [Outcome.from_json(each.model_dump()) for each in body.root]
    answered = await call.run("writes", lambda: Client(call.backend.log).outcomes(stored, timeout))
    return reply({"outcomes": [each.to_json() for each in answered]})


async def _write(
    call: Call,
    check: Callable[[Document], Submission],
    waiting: dict[str, Any],
    answer: Callable[[list[Outcome], Submission], dict[str, Any]],
) -> Response:
    check_writer(call)
    body = await call.request.body()

    client = Client(call.backend.log, sender=call.token.name, on_note=lambda _: None, **waiting)

    async def send(make: Callable[[], Submission]) -> list[Outcome]:
        return await call.run("writes", lambda: client.send(make()))

    checked = await call.run("writes", lambda: permitted(call, check(document_of(body))))
    return reply(answer(await call.backend.gathering.send(checked, tuple(waiting.values()), send), checked))


def _one(call: Call, body: Document, type: str) -> Submission:
    return Submission([submission.as_event(body, type, {})], call.token.name)


def _keyed(checked: Submission, key: str) -> Submission:
    """Gives each job that has no client id one that the same token and key always give."""
    prefix = hashlib.sha256(f"{checked.sender} {key}".encode()).hexdigest()[:24]
    documents = [
        each._replace(data=each.data | {"client_id": each.data.get("client_id") or f"{prefix}.{number}"})
        for number, each in enumerate(checked.documents)
    ]
    keyed = Submission(documents, checked.sender)
    keyed.notes = checked.notes
    return keyed


def _each(outcomes: list[Outcome], checked: Submission) -> dict[str, Any]:
    return {"outcomes": [each.to_json() for each in outcomes], "notes": checked.notes}


def _whole(outcomes: list[Outcome], checked: Submission) -> dict[str, Any]:
    outcome = overall(outcomes)
    return {"status": outcome.status, "reason": outcome.reason, "notes": checked.notes}
