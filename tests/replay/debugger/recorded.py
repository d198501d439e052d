"""Random histories as an earlier run of the scheduler recorded them.

To record them again, after raising POLICY_VERSION: python -m tests.replay.debugger.recorded
"""

import lzma
from pathlib import Path
from tempfile import TemporaryDirectory

import msgpack

from fairlog.events.embedded import EmbeddedLog
from fairlog.events.log import Stream
from tests.properties.histories import play
from tests.properties.scripts import draw_script

FILE = Path(__file__).with_name("recorded.msgpack.xz")
STREAMS = (Stream.EVENTS, Stream.DECISIONS)
HISTORIES = 40


def streams_of(log):
    return [[value for _, value in log.records(stream, 0)] for stream in STREAMS]


def log_of(streams, folder):
    log = EmbeddedLog(folder, simulated=True)
    for stream, values in zip(STREAMS, streams, strict=True):
        log.append(stream, values)
    return log


def random_log(seed, folder):
    log = EmbeddedLog(folder, simulated=True)
    play(draw_script(seed), log)
    return log


def load():
    return msgpack.unpackb(lzma.decompress(FILE.read_bytes()))


def record():
    histories = []
    for seed in range(HISTORIES):
        with TemporaryDirectory() as folder, random_log(seed, Path(folder)) as log:
            histories.append(streams_of(log))
    FILE.write_bytes(lzma.compress(msgpack.packb(histories)))


if __name__ == "__main__":
    record()
