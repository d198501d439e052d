"""`fairlog.Client`: submits work and changes, and follows what becomes of them."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from fairlog.errors import BadInput
from fairlog.events.address import Address, is_server, open_log, resolve
from fairlog.events.embedded import FILE_NAME
from fairlog.events.inputs import JobSubmitted
from fairlog.events.log import Log, Stream, refuse_simulated
from fairlog.events.requests import ConfigFile, Fault, limits
from fairlog.events.settings import Settings
from fairlog.ingester import expand, submission
from fairlog.ingester.outcomes import NOT_CHECKED, Deadline, Outcome, Ticket, Verdicts, overall
from fairlog.ingester.publisher import Publisher, Receipt
from fairlog.ingester.submission import Source, Submission

if TYPE_CHECKING:
    from fairlog.ingester.updates import JobUpdate

Jobs = str | Outcome | Iterable[str | Outcome]  # ids, or what `submit` returned


class Client:
    """Bad input raises BadInput and stores nothing. What the scheduler refuses is a `rejected` Outcome.

    Each call that writes waits up to `timeout` seconds for the scheduler's answer, if one is running.
    With `confirm=False` it returns as soon as the request is durable, and `outcomes` gives the answer later.
    `on_note` is told of each key of a peer's file that has no effect, or another one.
    For an http(s):// address it is a `RemoteClient`, and `token` replaces FAIRLOG_TOKEN.
    """

    def __new__(cls, log: Address | Log = None, **_: Any) -> "Client":
        if isinstance(log, Log) or not is_server(log):
            return super().__new__(cls)
        from fairlog.ingester.remote import RemoteClient

        return super().__new__(RemoteClient)

    def __init__(
        self,
        log: Address | Log = None,
        *,
        sender: str | None = None,
        confirm: bool = True,
        timeout: float | None = 30,
        on_note: Callable[[str], object] = warnings.warn,
        token: str | None = None,
    ) -> None:
        self._log = log if isinstance(log, Log) else None
        self._owns_log = self._log is None
        self._opening = threading.Lock()
        self.address = log.address if isinstance(log, Log) else resolve(log)
        self.sender = submission.os_user() if sender is None else submission.checked_sender(sender)
        self.confirm = confirm
        self.timeout = timeout
        self.on_note = on_note
        self._decisions_end = 0, Deadline(0)

    @property
    def log(self) -> Log:
        """Opened on first use. Raises BadInput if there is none."""
        return self._open(create=False)

    def submit(self, *jobs: Source, **keys: Any) -> list[Outcome]:
        """Jobs from dicts, lists, files or `keys` alone; given with others, `keys` replace theirs.

        There is one outcome for each job, in the order given, with arrays expanded.
        """
        if isinstance(earlier := keys.get("depends_on"), list | tuple):
            given = [earlier] if isinstance(earlier, Outcome) else earlier
            keys["depends_on"] = [
                entry for each in given for entry in (_ids(each) if isinstance(each, list | tuple) else [each])
            ]
        return self.send(submission.of_jobs(jobs or {}, self.sender, keys))

    def apply(self, *sources: Source, **keys: Any) -> Outcome:
        """Changes `config` and `queues`, from files, dicts or keywords, as one change."""
        change = submission.of_config([*sources, keys] if keys or not sources else sources, self.sender)
        if self._is_missing():
            try:
                cast(ConfigFile, change.requests[0]).check_against(Settings.initial())
            except Fault as fault:
                raise change.documents[0].bad_input(fault) from None
        return self.send(change)[0]

    def publish(self, *events: Source) -> list[Outcome]:
        """Raw events of any type, from dicts or JSON Lines files. If one is bad, none is stored."""
        return self.send(submission.of_events(events, self.sender))

    def cancel(self, *jobs: Jobs, **selector: Any) -> Outcome:
        """Cancels the unfinished jobs that match all of: ids, client_id, queue, namespace, job_set, labels, state."""
        return self._select({**selector, "type": "job_cancelled"}, jobs)

    def reprioritize(self, *jobs: Jobs, priority: int, **selector: Any) -> Outcome:
        """Selects as `cancel` does."""
        return self._select({**selector, "type": "job_reprioritized", "priority": priority}, jobs)

    def cordon(self, node: str) -> Outcome:
        """The node takes no new pods."""
        return self._change([{"type": "node_cordoned", "name": node}])

    def uncordon(self, node: str) -> Outcome:
        return self._change([{"type": "node_cordoned", "name": node, "cordoned": False}])

    def drain(self, node: str) -> Outcome:
        """Cordons the node and requeues its preemptible pods."""
        return self._change([{"type": "node_cordoned", "name": node, "drain": True}])

    def send(self, checked: Submission) -> list[Outcome]:
        """Stores what `fairlog.ingester.submission` has checked. It creates a missing embedded log."""
        for note in checked.notes:
            self.on_note(note)
        if not checked.requests:
            return []
        log = self._open(create=self._is_missing())
        refuse_simulated(log)
        offset = self._before_answer(log)
        receipts = Publisher(log, self.sender).store(
            checked, lambda so_far: Verdicts(log, so_far, offset, self.timeout)
        )
        outcomes = _unchecked(checked, receipts, offset)
        if not self.confirm:
            return outcomes
        return list(map(Verdicts(log, receipts, offset, self.timeout).settle, outcomes))

    def outcomes(self, outcomes: Iterable[Outcome], timeout: float | None = None) -> list[Outcome]:
        """The same list, with the answer to each that was only `stored`. It waits for a scheduler to start."""
        outcomes = list(outcomes)
        if not (tickets := [each.ticket for each in outcomes if each.status == "stored"]):
            return outcomes
        offset = min(ticket.decisions_offset for ticket in tickets)
        verdicts = Verdicts(self.log, [ticket.receipt for ticket in tickets], offset, timeout, patient=True)
        return [verdicts.settle(each) if each.status == "stored" else each for each in outcomes]

    def watch(self, *jobs: Jobs, timeout: float | None = None) -> Iterator["JobUpdate"]:
        """The state of each job, then each change until all have ended. Raises TimeoutError after `timeout`.

        With no jobs, every job's changes from now on, until `timeout` if there is one.
        """
        return self._follow(jobs, timeout, in_full=True) if jobs else self._watch_all(Deadline(timeout))

    def wait(self, *jobs: Jobs, timeout: float | None = None) -> dict[str, str]:
        """Each job's final state, by id: succeeded, failed, cancelled or rejected. Raises TimeoutError."""
        return {update.job_id: update.state for update in self._follow(jobs, timeout, in_full=False)}

    def close(self) -> None:
        if self._log and self._owns_log:
            self._log.close()
            self._log = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow(self, jobs: tuple[Jobs, ...], timeout: float | None, in_full: bool) -> Iterator["JobUpdate"]:
        deadline = Deadline(timeout)
        if not (given := list(_flat(jobs))):
            return iter(())
        answered = self.outcomes([each for each in given if isinstance(each, Outcome)], timeout)
        if any(each.status == "stored" for each in answered):
            raise TimeoutError(f"no scheduler has read the jobs after {timeout:g} s")
        answered = [each for each in answered if each.job_id]
        ids = [each.job_id for each in answered] + [each for each in given if isinstance(each, str)]
        return self._watch_jobs(ids, [each for each in answered if not each.ok], deadline, in_full)

    def _watch_all(self, deadline: Deadline) -> Iterator["JobUpdate"]:
        from fairlog.ingester.updates import Watch  # which imports the scheduler, as a mere producer need not

        return Watch(self.log, None).of_all_jobs(deadline)

    def _watch_jobs(
        self, ids: list[str], rejected: Sequence[Outcome], deadline: Deadline, in_full: bool
    ) -> Iterator["JobUpdate"]:
        from fairlog.ingester.updates import Watch

        return Watch(self.log, ids, in_full).until_ended(rejected, deadline)

    def _open(self, create: bool) -> Log:
        with self._opening:
            self._log = self._log or open_log(self.address, create=create)
            return self._log

    def _before_answer(self, log: Log) -> int:
        """Where to start reading `decisions`. Any earlier offset will do, and on Kafka asking is slow."""
        offset, fresh = self._decisions_end
        if self.confirm or fresh.passed():
            offset, _ = self._decisions_end = log.end(Stream.DECISIONS), Deadline(1)
        return offset

    def _is_missing(self) -> bool:
        """Whether this is an embedded log that does not exist yet. Kafka's topics are the operator's to create."""
        if self._log or "://" in self.address:
            return False
        return not os.path.exists(Path(self.address).expanduser() / FILE_NAME)  # noqa: PTH110 (Path.exists may raise)

    def _select(self, event: dict[str, Any], jobs: tuple[Jobs, ...]) -> Outcome:
        if not jobs and not event.get("job_ids"):
            return self._change([event])
        ids = _ids(jobs)
        if not all(map(expand.is_job_id, ids)):  # a cancel may overtake its job, so the scheduler accepts any
            raise BadInput("expected whole job ids, or what `submit` returned; a name or a part of an id will not do")
        ids += _ids(event.get("job_ids") or ())
        starts = range(0, len(ids) or 1, limits.LONG_LIST)
        return self._change([{**event, "job_ids": ids[start : start + limits.LONG_LIST]} for start in starts])

    def _change(self, events: list[dict[str, Any]]) -> Outcome:
        """For requests about what a log already holds, which therefore create none."""
        checked = submission.of_events(events, self.sender)
        self._open(create=False)
        return overall(self.send(checked))


def _ids(jobs: Iterable[Any]) -> list[str]:
    return [each.job_id if isinstance(each, Outcome) else each for each in _flat([jobs])]


def _flat(jobs: Iterable[Any]) -> Iterator[str | Outcome]:
    for each in jobs:
        if isinstance(each, str | Outcome):
            yield each
        elif isinstance(each, Iterable):
            yield from _flat(each)
        else:
            raise BadInput(f"expected a job's id, not {type(each).__name__}")


def _unchecked(checked: Submission, receipts: list[Receipt], offset: int) -> list[Outcome]:
    """In the order of the requests, which dependencies may have made differ from that of the events."""
    events, _, parts, linked = checked.expansion
    tickets = (Ticket(receipt, origin, offset) for receipt in receipts for origin in receipt.origins)
    outcomes = []
    for event, ticket in zip(events, tickets, strict=True):
        job_id = name = ""
        if isinstance(event, JobSubmitted):
            source = ticket.receipt.source
            job_id = expand.job_id(source, ticket.origin) if source else event.job_id
            name = job_id if event.name == event.job_id else event.name
        outcomes.append(Outcome("stored", job_id, name, NOT_CHECKED, ticket))
    return [each for part in sorted(parts) for each in outcomes[part.start : part.stop]] if linked else outcomes
