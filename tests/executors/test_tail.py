from fairlog.errors import LogUnavailable
from fairlog.events.decisions import JobEnded, JobLeased
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.log import Stream
from fairlog.events.records import FIRST_HASH, Cycle, pack_cycle
from fairlog.executors.tail import Found, Missing, Source, tail


class ReturningLog(EmbeddedLog):
    failures = 3

    def records(self, stream, offset):
        if self.failures:
            self.failures -= 1
            raise LogUnavailable("out")
        return super().records(stream, offset)


def test_an_outage_is_waited_out_and_a_pod_on_another_machine_is_missing(tmp_path):
    decisions = [JobLeased("j", ((0, 0, 0, "far"),)), JobEnded("other", "failed"), JobEnded("j", "succeeded")]
    with ReturningLog(tmp_path, create=True) as log:
        log.append(Stream.DECISIONS, pack_cycle(Cycle(1, 0, 0, 1, (), (), decisions), FIRST_HASH, [])[1])
        news = list(tail(log, [], ["j"]))
    assert [type(each) for each in news] == [LogUnavailable, Found, Missing, JobEnded]
    assert (news[2].source, news[3]) == (Source("j", 0, 0, 0, "far"), decisions[2])
