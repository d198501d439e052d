"""The events with which a log begins in a given state."""

from collections.abc import Iterator
from typing import NamedTuple

from fairlog.events import inputs
from fairlog.events.catalog import Row
from fairlog.events.settings import Settings


class Opening(NamedTuple):
    resources: tuple[str, ...]  # in the scheduler's order
    settings: Settings
    nodes: list[inputs.NodeReported]  # in the order of joining
    cordoned: list[str]  # by an operator
    executors: dict[str, str]  # the status of those that are not alive
    foreign_pods: list[inputs.ForeignPodReported]
    jobs: list[inputs.JobSubmitted]  # in the order of submission
    restored: inputs.StateRestored
    elastic: inputs.ElasticRestored

    def events(self) -> Iterator[Row]:
        """Ordinary events bring everything, so that whatever reads a log finds it. The last says the rest."""
        if self.resources:
            yield inputs.ResourcesOrdered(self.resources)
        config, queues = self.settings.as_change()
        # The jobs came in before their queues were closed to them.
        opened = tuple(
            queue | {"namespaces": (), "state": queue["state"].replace("closed", "open")} for queue in queues
        )
        yield inputs.Configured(config, opened)
        yield from self.nodes
        yield from (inputs.NodeCordoned(name) for name in self.cordoned)
        yield from (inputs.ExecutorObserved(name, status) for name, status in self.executors.items())
        yield from self.foreign_pods
        yield from self.jobs
        if opened != queues:
            yield inputs.Configured({}, queues)
        if self.elastic != inputs.ElasticRestored():
            yield self.elastic
        yield self.restored
