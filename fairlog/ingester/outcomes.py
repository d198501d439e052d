"""What became of a request, learnt from `decisions` alone."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any, Literal, NamedTuple

from fairlog.events.catalog import tag_of
from fairlog.events.decisions import RequestRefused
from fairlog.events.log import Log, Stream
from fairlog.events.records import Cycle, CycleAssembler
from fairlog.ingester.publisher import Receipt

NOT_CHECKED = "stored and not yet checked"
CHECK_SCHEDULER_S = 1.0
_REFUSED = tag_of(RequestRefused)


class Deadline:
    def __init__(self, seconds: float | None) -> None:
        self.seconds = math.inf if seconds is None else seconds
        self._at = time.monotonic() + self.seconds

    def passed(self) -> bool:
        return time.monotonic() >= self._at

    def wait_s(self) -> float:
        """How long to block before looking around again."""
        return max(0.0, min(0.25, self._at - time.monotonic()))


class Ticket(NamedTuple):
    """Enough to find a request's outcome later."""

    receipt: Receipt
    origin: int
    decisions_offset: int  # taken before it was stored


class Outcome(NamedTuple):
    """`stored` is a request that is safe in the log, but that no scheduler has been seen to read."""

    status: Literal["accepted", "duplicate", "rejected", "stored"]
    job_id: str  # of a submitted job; for a duplicate, the earlier job's
    name: str
    reason: str
    ticket: Ticket

    @property
    def ok(self) -> bool:
        return self.status != "rejected"

    def to_json(self) -> dict[str, Any]:
        """Only one that is still `stored` needs its ticket."""
        status, job_id, name, reason, ((source, origins, events_end), origin, offset) = self
        fields: dict[str, Any] = {"status": status, "job_id": job_id, "name": name, "reason": reason}
        if status == "stored":
            fields["ticket"] = source, origins.start, origins.stop, events_end, origin, offset
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Outcome":
        source, start, stop, events_end, origin, offset = fields.get("ticket") or ("", 0, 0, 0, 0, 0)
        ticket = Ticket(Receipt(source, range(start, max(stop, start + 1)), events_end), origin, offset)
        return cls(fields["status"], fields["job_id"], fields["name"], fields["reason"], ticket)

    def __repr__(self) -> str:
        given = (f"{key}={value!r}" for key, value in zip(self._fields[:-1], self, strict=False) if value)
        return f"Outcome({', '.join(given)})"


class Verdicts:
    """The scheduler's answers to these receipts. It waits for them, and without `patient` only while one runs."""

    def __init__(
        self, log: Log, receipts: Sequence[Receipt], offset: int, timeout_s: float | None, patient: bool = False
    ) -> None:
        self._unread = set(receipts)
        self._refusals: dict[tuple[str, int], RequestRefused] = {}
        self._why_unread = "no scheduler is running"
        if not receipts or not (patient or log.has_scheduler()):
            return
        assembler, deadline, check = CycleAssembler(), Deadline(timeout_s), Deadline(CHECK_SCHEDULER_S)
        with closing(log.reader(Stream.DECISIONS, offset)) as reader:
            while self._unread:
                for stored in assembler.feed(reader.read(deadline.wait_s())):
                    self._read(stored.cycle)
                if deadline.passed():
                    self._why_unread = f"no answer in {timeout_s:g} s; check the scheduler, and on Kafka the ingester"
                    return
                if not patient and check.passed():
                    if not log.has_scheduler():
                        return
                    check = Deadline(CHECK_SCHEDULER_S)

    def _read(self, cycle: Cycle) -> None:
        for row in cycle.decisions:
            if row[-1] == _REFUSED:
                self._refusals[row[0], row[1]] = RequestRefused._make(row)
        marks = dict(cycle.marks)
        self._unread -= {each for each in self._unread if self._is_read(each, cycle.events_end, marks)}

    def _is_read(self, receipt: Receipt, events_end: int, marks: dict[str, int]) -> bool:
        if not receipt.source:
            return events_end >= receipt.events_end
        return marks.get(receipt.source, -1) >= receipt.origins[-1] or self._invalid(receipt) is not None

    def _invalid(self, receipt: Receipt) -> RequestRefused | None:
        """The ingester refuses a message whole, under its first origin."""
        refusal = self._refusals.get((receipt.source, receipt.origins[0]))
        return refusal if refusal and refusal.outcome == "invalid" else None

    def settle(self, outcome: Outcome) -> Outcome:
        _, job_id, name, _, ticket = outcome
        receipt = ticket.receipt
        if self._unread and receipt in self._unread:
            return Outcome("stored", job_id, name, f"{NOT_CHECKED}: {self._why_unread}", ticket)
        refusal = self._refusals and (self._refusals.get((receipt.source, ticket.origin)) or self._invalid(receipt))
        if not refusal:
            return Outcome("accepted", job_id, name, "", ticket)
        if refusal.outcome == "duplicate":
            return Outcome(
                "duplicate", refusal.job_id, refusal.job_id if name == job_id else name, refusal.reason, ticket
            )
        return Outcome("rejected", job_id, name, refusal.reason, ticket)


def overall(outcomes: Sequence[Outcome]) -> Outcome:
    """Of one change that took several requests."""
    return next((each for each in outcomes if each.status != "accepted"), outcomes[0])
