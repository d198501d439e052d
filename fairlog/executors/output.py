"""Where a reader gets pods' output. It is no part of history: each executor keeps that of its own pods."""

import os
from pathlib import Path
from typing import NamedTuple, Protocol

from fairlog.events.log import Log
from fairlog.executors.local import folder

CHUNK_BYTES = 2**18


class Chunk(NamedTuple):
    offset: int  # later than the one asked for if the output before it was dropped
    data: bytes  # empty at the end so far
    ended: bool  # the pod had ended before this was read


class Output(Protocol):
    def read(self, lease_id: str, offset: int) -> Chunk | None:
        """None if nothing is kept for this lease: it has not started, ran elsewhere, or ended long ago."""


class LocalOutput:
    """The output of pods that ran on this machine."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir

    def read(self, lease_id: str, offset: int) -> Chunk | None:
        pod = folder.pod_folder(self._data_dir, lease_id)
        ended = (pod / "end").exists()
        try:
            with (pod / "output").open("rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                offset = max(offset if offset <= size else 0, size - folder.OUTPUT_BYTES)
                return Chunk(offset, os.pread(stream.fileno(), CHUNK_BYTES, offset), ended)
        except FileNotFoundError:
            return None


def open_output(log: Log) -> Output:
    return LocalOutput(log.data_dir)
