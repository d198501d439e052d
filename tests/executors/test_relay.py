import msgpack

from fairlog.events.kafka import KafkaLog
from fairlog.events.kafka.topics import OUTPUT, OUTPUT_REQUESTS, settings_of
from fairlog.events.kafka.writer import Writer
from fairlog.events.log import Stream
from fairlog.executors import relay
from fairlog.executors.output import AnyOutput, Chunk, serving_output
from tests.support.command_line import CommandLine
from tests.support.logs import values


def test_another_machine_follows_output_and_reads_it_later(kafka_address, tmp_path):
    for name in ("there", "here"):
        (tmp_path / name).mkdir()
    with CommandLine(kafka_address, tmp_path / "there") as there, CommandLine(kafka_address, tmp_path / "here") as here:
        there.up()
        expected = "".join(f"{number}\n" for number in range(1, 100_001)) + "end\n"  # several chunks
        script = "seq 100000; sleep 0.5; echo end"
        assert here("submit", "--wait", "--name", "far", "--", "sh", "-c", script).stdout == expected
        assert here("logs", "far").stdout == expected
    assert not list(here.data.glob("fairlog/*/pods"))
    with KafkaLog(kafka_address) as log:
        assert not any(
            b"99999\n" in value for stream in (Stream.EVENTS, Stream.DECISIONS) for value in values(log, stream)
        )
        assert 0 < int(settings_of(log.cluster, log.cluster.name(OUTPUT))["retention.ms"]) <= 3_600_000


class Kept:
    def read(self, lease_id, offset):
        return Chunk(offset, b"words"[offset:], True) if lease_id == "j-0" else None


def test_garbage_is_ignored_and_only_a_nodes_own_executor_answers(kafka_address, monkeypatch):
    with KafkaLog(kafka_address, create=True) as log, serving_output(log, Kept(), "mine".__eq__):
        output = AnyOutput(log)
        assert output.read("mine", "j-1", 0) is None
        garbage = [b"", b"\xc1", *map(msgpack.packb, [7, [1, 2, 3, 4], [bytes(16), "mine", "..", -1]])]
        for part in (OUTPUT, OUTPUT_REQUESTS):
            Writer(log.cluster).write(log.cluster.name(part), [(None, each) for each in garbage])
        assert output.read("mine", "j-0", 1) == Chunk(1, b"ords", True)
        monkeypatch.setattr(relay, "PATIENCE_S", 0.5)
        monkeypatch.setattr(relay, "ASK_AGAIN_S", 0.5)
        assert output.read("another", "j-0", 0) is None
        output.close()
