"""Hooks for whoever wants to record the transitions that `apply` makes. They must not change the state."""

from fairlog.events.catalog import Row
from fairlog.events.records import Batch
from fairlog.scheduler.model.jobs import Job, Pod
from fairlog.scheduler.model.nodes import Node


class Observer:
    def input_read(self, batch: Batch, index: int) -> None:
        """Comes before the transitions that this input causes. Repeats never come."""

    def decision_read(self, row: Row) -> None:
        """Comes before the transitions that this recorded decision causes."""

    def input_ignored(self, reason: str) -> None:
        """The last input was a late, repeated or stale report."""

    def job_submitted(self, job: Job, row: Row) -> None:
        """Accepted. A duplicate or rejected job gets a `RequestRefused` decision instead."""

    def job_changed(self, job: Job, reason: str) -> None:
        """`job.state` has changed."""

    def job_reprioritized(self, job: Job) -> None: ...

    def pod_leased(self, pod: Pod) -> None: ...

    def pod_started(self, pod: Pod) -> None: ...

    def pod_stopping(self, pod: Pod) -> None:
        """It was told to stop, and `pod.stopping` says why: preempted, cancelled, drain..."""

    def pod_ended(self, pod: Pod, outcome: str, exit_code: int | None, message: str) -> None:
        """Its room is free. The outcome is a `PodEnded`'s, or the reason of a `LeasesRevoked`."""

    def node_changed(self, node: Node, removed: bool) -> None: ...

    def settings_changed(self) -> None: ...
