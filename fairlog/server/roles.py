"""What each role may do. Every write passes `permitted`, whatever route it came by."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from fairlog.errors import BadInput
from fairlog.events.requests.base import shown
from fairlog.events.requests.raw import RawCurveReported, RawJobCancelled, RawJobReprioritized, RawJobSubmitted
from fairlog.events.specs import Selector
from fairlog.ingester.expand import is_job_id
from fairlog.ingester.files import Document
from fairlog.ingester.submission import Submission
from fairlog.server.backend import Call, Views
from fairlog.server.replies import Refused


def check_writer(call: Call) -> None:
    if call.token.role == "read":
        raise Refused(403, f"the token {call.token.name} may only read")


def check_output(call: Call, views: Views, job_number: int) -> None:
    if call.token.role == "submit":
        [job] = views.select("SELECT queue FROM stored.submissions WHERE job = $job", {"job": job_number})
        _Submitter(call).check_queue("job", job["queue"])


def permitted(call: Call, checked: Submission) -> Submission:
    """The same requests, except that a submitter's selectors are narrowed to its own queues, and its jobs drop root
    and, if they name no queue, go to its only one."""
    check_writer(call)
    if any(request.sender not in ("", call.token.name) for request in checked.requests):
        raise Refused(403, "sender: the sender is always the token's name")
    if call.token.role == "admin":
        return checked
    submitter, documents = _Submitter(call), list[Document]()
    checked = _as_a_submitters(checked, call.token.queues)
    for document, request in zip(checked.documents, checked.requests, strict=True):
        if isinstance(request, RawJobSubmitted):
            submitter.check_queue("queue", request.queue)
            documents.append(document)
        elif isinstance(request, RawJobCancelled | RawJobReprioritized):
            scopes = submitter.narrowed(request.selector())
            documents += [document._replace(data=document.data | scope) for scope in scopes]
        elif isinstance(request, RawCurveReported):
            submitter.check_jobs("job_id", [request.job_id])
            documents.append(document)
        else:
            raise Refused(403, f"type: {request.type} needs a token with the role admin")
    jobs = [each for each in checked.requests if isinstance(each, RawJobSubmitted)]
    outside = {entry for job in jobs for entry in job.depends_on} - {job.name for job in jobs}
    submitter.check_jobs("depends_on", filter(is_job_id, outside))  # a client id is looked for in the same queue
    return checked if len(jobs) == len(checked.requests) else Submission(documents, checked.sender)


def _as_a_submitters(checked: Submission, queues: Sequence[str]) -> Submission:
    documents, only_queue = list[Document](), {"queue": queues[0]} if len(queues) == 1 else {}
    for each, request in zip(checked.documents, checked.requests, strict=True):
        if isinstance(request, RawJobSubmitted):
            queue = {} if "queue" in request.model_fields_set else only_queue
            documents.append(each._replace(data=each.data | queue | {"drop_root": True}))
        else:
            documents.append(each)
    filled = Submission(documents, checked.sender)
    filled.notes = checked.notes
    return filled


class _Submitter:
    def __init__(self, call: Call) -> None:
        self._call, self._token = call, call.token

    def check_queue(self, field: str, queue: str | None) -> None:
        if queue not in self._token.queues and set(self._token.queues).isdisjoint(self._paths.get(queue, ())):
            own = ", ".join(self._token.queues)
            raise Refused(403, f"{field}: the token {self._token.name} is not for queue {queue}, only for {own}")

    def narrowed(self, selector: Selector) -> list[dict[str, Any]]:
        """The scheduler then keeps to these queues, whatever is submitted in the meantime."""
        self.check_jobs("job_ids", selector.job_ids)
        if selector.queue:
            self.check_queue("queue", selector.queue)
        if selector.queue or (selector.job_ids and not selector.client_id):
            return [{}]
        if selector.client_id and len(self._token.queues) > 1:
            raise BadInput("queue: a client_id is unique only in its queue, so name that too")
        return [{"queue": queue} for queue in self._token.queues]

    def check_jobs(self, field: str, job_ids: Iterable[str]) -> None:
        """A job that no cycle has read yet could be in any queue."""
        if not (wanted := sorted(job_ids)):
            return
        with self._call.views() as views:
            sql = "SELECT job_id, queue FROM stored.submissions WHERE job_id IN (SELECT unnest($ids)) ORDER BY cycle"
            known = {row["job_id"]: row["queue"] for row in views.select(sql, {"ids": wanted})}
        for job_id in wanted:
            if job_id not in known:
                raise Refused(404, f"{field}: no cycle has read a job with the id {shown(job_id)}")
            self.check_queue(field, known[job_id])

    @cached_property
    def _paths(self) -> dict[str | None, list[str]]:
        with self._call.views() as views:
            return {row["queue"]: row["path"] for row in views.select("SELECT queue, path FROM queues", {})}
