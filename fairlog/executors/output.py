"""Where a reader gets pods' output. It is no part of history: each executor keeps that of its own pods."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fairlog.events.log import Log
from fairlog.executors.local import folder

if TYPE_CHECKING:
    from fairlog.executors.relay import Requester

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


class AnyOutput:
    """Output from this machine's disk, or else, on Kafka, from the executor of the pod's node."""

    def __init__(self, log: Log) -> None:
        self._local, self._cluster = LocalOutput(log.data_dir), getattr(log, "cluster", None)
        self._requester: Requester | None = None
        self._noted = cache(partial(_noted_output, log))

    def read(self, node: str, lease_id: str, offset: int) -> Chunk | None:
        if not self._cluster and "/" in node and (noted := self._noted(node.partition("/")[0])):
            return noted.read(lease_id, offset)
        if (chunk := self._local.read(lease_id, offset)) or not self._cluster:
            return chunk
        if not self._requester:
            from fairlog.executors import relay

            self._requester = relay.Requester(self._cluster)
        return self._requester.read(node, lease_id, offset)

    def close(self) -> None:
        if self._requester:
            self._requester.close()


def _noted_output(log: Log, cluster_name: str) -> Output | None:
    """The embedded log carries no requests, so a reader goes to a Kubernetes cluster itself."""
    from fairlog.executors.kubernetes.output import noted_output

    return noted_output(log, cluster_name)


@contextmanager
def serving_output(log: Log, output: Output, is_ours: Callable[[str], bool]) -> Iterator[None]:
    """On Kafka, answers other machines about the nodes that `is_ours` picks. Both are called from another thread."""
    stop = threading.Event()
    if cluster := getattr(log, "cluster", None):
        from fairlog.executors import relay

        threading.Thread(target=relay.serve, args=[cluster, output, is_ours, stop], daemon=True).start()
    try:
        yield
    finally:
        stop.set()
