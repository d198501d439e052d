from contextlib import closing

import pytest

from fairlog.events.embedded import EmbeddedLog
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.replay.simulation.cluster import VirtualCluster


class Driven(VirtualCluster):
    def cycle(self, *events):
        for event in events:
            self.publish(event)
        self.write()
        return self.scheduler.run_cycle()

    @property
    def state(self):
        return self.scheduler.state


@pytest.fixture
def cluster(tmp_path):
    """A real log and scheduler on a virtual clock. No pod reports unless the test says so."""
    with (
        EmbeddedLog(tmp_path / "driven", simulated=True) as log,
        closing(Driven(log, 1000, SimulatedExecutor(), "test")) as it,
    ):
        yield it
