import pytest

from fairlog.errors import LogUnavailable
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.history import HistoryReader
from fairlog.events.inputs import NodeRemoved
from fairlog.events.log import Stream
from fairlog.events.records import FIRST_HASH, Batch, Cycle, pack_batches, pack_cycle


class FlakyLog(EmbeddedLog):
    """Gives one record at a time, and fails once."""

    reads_left = -1

    def records(self, stream, offset):
        self.reads_left -= 1
        if not self.reads_left:
            raise LogUnavailable("out")
        return super().records(stream, offset)[:1]


@pytest.mark.parametrize("failing_read", range(1, 7))
def test_an_outage_at_any_read_loses_no_cycle(tmp_path, failing_read):
    with FlakyLog(tmp_path, create=True) as log:
        digest, records = FIRST_HASH, pack_batches([Batch(0, "", [0], [""], [NodeRemoved("n")])]) * 2
        for number in (1, 2):
            digest, stored = pack_cycle(
                Cycle(number, 0, log.append(Stream.EVENTS, records), 1, (), (), ()), digest, records
            )
            log.append(Stream.DECISIONS, stored)
        log.reads_left, reader, seen = failing_read, HistoryReader(log), []
        with pytest.raises(LogUnavailable):
            seen.extend(step.cycle.number for step in reader.steps())
        assert seen + [step.cycle.number for step in reader.steps()] == [1, 2]
