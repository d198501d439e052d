"""`fairlog.Client` for an http(s):// address."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fairlog.errors import BadInput
from fairlog.events.address import Address
from fairlog.events.requests.base import shown
from fairlog.ingester import submission
from fairlog.ingester.client import Client
from fairlog.ingester.http import Server
from fairlog.ingester.outcomes import Deadline, Outcome, overall
from fairlog.ingester.submission import Submission
from fairlog.ingester.updates import UNFINISHED, JobUpdate

POLL_S = 0.2
LONGEST_WAIT_S = 60  # that the server takes in one request


class RemoteClient(Client):
    """Requests are checked here, so that a fault names its file and line, and again by the server."""

    def __init__(self, log: Address = None, *, token: str | None = None, **options: Any) -> None:
        if options.get("sender") is not None:
            raise BadInput("sender: through a server, the sender is the token's name")
        super().__init__(log, **options)
        self.server = Server(self.address, token)

    def send(self, checked: Submission) -> list[Outcome]:
        for note in checked.notes:
            self.on_note(note)
        events = [each.data for each in checked.documents]
        if not events:
            return []
        answer = self.server.post("events", body=events, confirm=self.confirm, timeout=_wait_s(self.timeout))
        return list(map(Outcome.from_json, answer["outcomes"]))

    def outcomes(self, outcomes: Iterable[Outcome], timeout: float | None = None) -> list[Outcome]:
        outcomes, deadline = list(outcomes), Deadline(timeout)
        while stored := [place for place, each in enumerate(outcomes) if each.status == "stored"]:
            asked = [outcomes[place].to_json() for place in stored]
            answer = self.server.post("outcomes", body=asked, timeout=min(_wait_s(timeout), 2))
            for place, each in zip(stored, answer["outcomes"], strict=True):
                outcomes[place] = Outcome.from_json(each)
            if deadline.passed():
                break
        return outcomes

    def close(self) -> None:
        self.server.close()

    def _change(self, events: list[dict[str, Any]]) -> Outcome:
        return overall(self.send(submission.of_events(events, self.sender)))

    def _watch_all(self, deadline: Deadline) -> Iterator[JobUpdate]:
        def changes(cycle: int) -> Iterator[JobUpdate]:
            while not deadline.passed():
                time.sleep(POLL_S)
                cycle, updates = self._updates(None, cycle)
                yield from updates

        return changes(self._updates([], None)[0])

    def _watch_jobs(
        self, ids: list[str], rejected: Sequence[Outcome], deadline: Deadline, in_full: bool
    ) -> Iterator[JobUpdate]:
        cycle, updates = self._updates(ids, None)
        latest = {
            each.job_id: JobUpdate(0, cycle, each.job_id, each.name, "rejected", each.reason) for each in rejected
        }
        latest |= {each.job_id: each for each in updates}
        if unknown := [job_id for job_id in ids if job_id not in latest]:
            raise BadInput(f"no cycle has read a job with the id {shown(unknown[0])}")
        yield from (latest[job_id] for job_id in dict.fromkeys(ids))
        while waiting := [job_id for job_id, each in latest.items() if each.state in UNFINISHED]:
            if deadline.passed():
                raise TimeoutError(f"job {shown(waiting[0])} has not ended after {deadline.seconds:g} s")
            time.sleep(POLL_S)
            cycle, updates = self._updates(waiting, cycle)
            latest |= {each.job_id: each for each in updates}
            yield from updates

    def _updates(self, ids: list[str] | None, after: int | None) -> tuple[int, list[JobUpdate]]:
        answer = self.server.post("jobs", "updates", body={"job_ids": ids, "after": after})
        return answer["cycle"], [JobUpdate(**each) for each in answer["updates"]]


def _wait_s(timeout: float | None) -> float:
    return LONGEST_WAIT_S if timeout is None else max(0, min(timeout, LONGEST_WAIT_S))
