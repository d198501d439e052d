"""Every write: jobs, selections of jobs, queues, nodes and raw events. Each answers with its recorded outcome."""

import hashlib
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Query, Response

from fairlog.errors import BadInput
from fairlog.ingester import submission
from fairlog.ingester.client import Client
from fairlog.ingester.files import Document
from fairlog.ingester.outcomes import Outcome, overall
from fairlog.ingester.submission import Submission
from fairlog.ingester.syntax import BadSyntax, parse_json
from fairlog.server.backend import Call, Caller
from fairlog.server.replies import reply
from fairlog.server.roles import check_writer, permitted
from fairlog.server.spec import body_of

router = APIRouter(tags=["changes"])
Confirm = Annotated[bool, Query(description="With false, answer `stored` as soon as the request is durable.")]


@router.post("/jobs", openapi_extra=body_of("job_submitted", many=True))
async def submit(
    call: Caller,
    confirm: Confirm = True,
    idempotency_key: Annotated[
        str, Header(description="Makes a repeat harmless, as each job's `client_id` does.")
    ] = "",
) -> Response:
    """One job or a list of jobs. There is an outcome for each, in order. If one is malformed, none is stored."""

    def check(body: Document) -> Submission:
        checked = submission.of_jobs(body, call.token.name)
        return _keyed(checked, idempotency_key) if idempotency_key else checked

    return await _write(call, check, confirm, _each)


@router.post("/jobs/cancel", openapi_extra=body_of("job_cancelled"))
async def cancel(call: Caller, confirm: Confirm = True) -> Response:
    """Cancels the unfinished jobs that match every key given."""
    return await _write(call, lambda body: _one(call, body, "job_cancelled"), confirm, _whole)


@router.post("/jobs/reprioritize", openapi_extra=body_of("job_reprioritized"))
async def reprioritize(call: Caller, confirm: Confirm = True) -> Response:
    """Sets the priority of the unfinished jobs that match every key given."""
    return await _write(call, lambda body: _one(call, body, "job_reprioritized"), confirm, _whole)


@router.post("/queues", openapi_extra=body_of("configured"))
async def apply(call: Caller, confirm: Confirm = True) -> Response:
    """Changes queues and configuration, all or none."""
    return await _write(call, lambda body: submission.of_config(body, call.token.name), confirm, _whole)


@router.post("/nodes/{node:path}/{action}")
async def change_node(
    call: Caller, node: str, action: Literal["cordon", "uncordon", "drain"], confirm: Confirm = True
) -> Response:
    """As the commands of these names do."""
    event = Document({"name": node, "cordoned": action != "uncordon", "drain": action == "drain"})
    return await _write(call, lambda _: _one(call, event, "node_cordoned"), confirm, _whole)


@router.post("/events", openapi_extra=body_of("", many=True))
async def publish(call: Caller, confirm: Confirm = True) -> Response:
    """Raw events, of the types that the token's role allows. If one is malformed, none is stored."""
    return await _write(call, lambda body: submission.of_events(body, call.token.name), confirm, _each)


async def _write(
    call: Call,
    check: Callable[[Document], Submission],
    confirm: bool,
    answer: Callable[[list[Outcome], Submission], dict[str, Any]],
) -> Response:
    check_writer(call)
    body = await call.request.body()

    def work() -> Response:
        checked = permitted(call, check(_document(body)))
        client = Client(call.backend.log, sender=call.token.name, confirm=confirm, on_note=lambda _: None)
        return reply(answer(client.send(checked), checked))

    return await call.run("writes", work)


def _document(body: bytes) -> Document:
    """Always wrapped: bare text would be taken for the name of a file on this machine."""
    try:
        return Document(parse_json(body.decode("utf-8-sig") or "{}"))
    except (BadSyntax, UnicodeDecodeError) as error:
        raise BadInput(f"body: expected JSON in UTF-8 ({error})") from None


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
    listed = [{"status": s, "job_id": job_id, "name": name, "reason": why} for s, job_id, name, why, _ in outcomes]
    return {"outcomes": listed, "notes": checked.notes}


def _whole(outcomes: list[Outcome], checked: Submission) -> dict[str, Any]:
    outcome = overall(outcomes)
    return {"status": outcome.status, "reason": outcome.reason, "notes": checked.notes}
