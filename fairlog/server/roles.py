"""What each role may do. Every write passes `permitted`, whatever route it came by."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from fairlog.events.requests.base import shown
from fairlog.events.requests.raw import RawJobCancelled, RawJobReprioritized, RawJobSubmitted
from fairlog.events.specs import Selector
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
    """The same requests, except that a submitter's selectors are narrowed to its own queues."""
    check_writer(call)
    if any(request.sender not in ("", call.token.name) for request in checked.requests):
        raise Refused(403, "sender: the sender is always the token's name")
    if call.token.role == "admin":
        return checked
    submitter, documents = _Submitter(call), list[Document]()
    for document, request in zip(checked.documents, checked.requests, strict=True):
        if isinstance(request, RawJobSubmitted):
            submitter.check_queue("queue", request.queue)
            documents.append(document)
        elif isinstance(request, RawJobCancelled | RawJobReprioritized):
            scopes = submitter.narrowed(request.selector())
            documents += [document._replace(data=document.data | scope) for scope in scopes]
        else:
            raise Refused(403, f"type: {request.type} needs a token with the role admin")
    jobs = [each for each in checked.requests if isinstance(each, RawJobSubmitted)]
    outside = {entry for job in jobs for entry in job.depends_on} - {job.name for job in jobs}
    for queue in submitter.queues_of(outside).values():
        submitter.check_queue("depends_on", queue)
    return checked if len(jobs) == len(checked.requests) else Submission(documents, checked.sender)


class _Submitter:
    def __init__(self, call: Call) -> None:
        self._call, self._token = call, call.token

    def check_queue(self, field: str, queue: str | None) -> None:
        if queue not in self._token.queues and set(self._token.queues).isdisjoint(self._paths.get(queue, ())):
            raise Refused(403, f"{field}: the token {self._token.name} is only for {', '.join(self._token.queues)}")

    def narrowed(self, selector: Selector) -> list[dict[str, Any]]:
        """The scheduler then keeps to these queues, whatever is submitted in the meantime."""
        known = self.queues_of(selector.job_ids)
        for job_id in selector.job_ids:
            if job_id not in known:  # the scheduler would keep the request for a job still to come, in any queue
                raise Refused(404, f"job_ids: no cycle has read a job with the id {shown(job_id)}")
            self.check_queue("job_ids", known[job_id])
        if selector.queue:
            self.check_queue("queue", selector.queue)
            return [{}]
        return [{"queue": queue} for queue in sorted(set(known.values()) or self._token.queues)]

    def queues_of(self, job_ids: Iterable[str]) -> dict[str, str]:
        if not (wanted := sorted(job_ids)):
            return {}
        with self._call.views() as views:
            sql = "SELECT job_id, queue FROM stored.submissions WHERE job_id IN (SELECT unnest($ids)) ORDER BY cycle"
            return {row["job_id"]: row["queue"] for row in views.select(sql, {"ids": wanted})}

    @cached_property
    def _paths(self) -> dict[str | None, list[str]]:
        with self._call.views() as views:
            return {row["queue"]: row["path"] for row in views.select("SELECT queue, path FROM queues", {})}
