"""Carries pods' output over Kafka, on request: a reader asks for a chunk, and the executor of that node replies."""

import logging
import re
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from typing import Any

import msgpack

from fairlog.errors import FairlogError
from fairlog.events.kafka.channel import Listener
from fairlog.events.kafka.cluster import Cluster
from fairlog.events.kafka.topics import OUTPUT, OUTPUT_REQUESTS
from fairlog.events.kafka.writer import Writer
from fairlog.executors.output import Chunk, Output

PATIENCE_S = 10.0  # with a node's executor; as long again passes before it is asked once more
ASK_AGAIN_S = 2.0
QUIET_S = 0.25  # between requests to a pod that had nothing new
RETRY_S = 2.0
_LEASE_ID = re.compile(r".{1,253}-\d{1,10}")
logger = logging.getLogger(__name__)


def _fields(value: bytes | None, *kinds: type) -> list[Any] | None:
    """None for anything but a list of these types."""
    try:
        fields = msgpack.unpackb(value or b"")
    except (ValueError, TypeError):
        return None
    return fields if isinstance(fields, list) and tuple(map(type, fields)) == kinds else None


class Requester:
    def __init__(self, cluster: Cluster) -> None:
        self._topic = cluster.name(OUTPUT_REQUESTS)
        self._replies, self._writer = Listener(cluster, OUTPUT), Writer(cluster)
        self._silent_until: dict[str, float] = {}  # by node
        self._quiet_until: dict[str, float] = {}  # by lease

    def read(self, node: str, lease_id: str, offset: int) -> Chunk | None:
        """None also if no executor answers for the node."""
        if time.monotonic() < self._quiet_until.get(lease_id, 0):
            return Chunk(offset, b"", False)
        if time.monotonic() < self._silent_until.get(node, 0):
            return None
        ticket = uuid.uuid4().bytes
        for _ in range(round(PATIENCE_S / ASK_AGAIN_S)):
            self._writer.write(self._topic, [(None, msgpack.packb((ticket, node, lease_id, offset)))])
            if reply := self._await(ticket):
                _, is_kept, *rest = reply
                chunk = Chunk(*rest)
                if is_kept and not chunk.data and not chunk.ended:
                    self._quiet_until[lease_id] = time.monotonic() + QUIET_S
                return chunk if is_kept else None
        self._silent_until[node] = time.monotonic() + PATIENCE_S
        return None

    def _await(self, ticket: bytes) -> list[Any] | None:
        until = time.monotonic() + ASK_AGAIN_S
        while (left := until - time.monotonic()) > 0:
            if (reply := _fields(self._replies.next(left), bytes, bool, int, bytes, bool)) and reply[0] == ticket:
                return reply
        return None

    def close(self) -> None:
        self._replies.close()
        self._writer.close()


def serve(cluster: Cluster, output: Output, is_ours: Callable[[str], bool], stop: threading.Event) -> None:
    """Answers for the nodes that `is_ours` picks by name. No fault here may disturb the executor's pods."""
    complaint = ""
    while not stop.is_set():
        try:
            with closing(Listener(cluster, OUTPUT_REQUESTS)) as requests, closing(Writer(cluster)) as writer:
                while not stop.is_set():
                    if reply := _reply(requests.next(QUIET_S), output, is_ours):
                        writer.write(cluster.name(OUTPUT), [(None, reply)])
        except Exception as error:
            if complaint != str(error):
                complaint, is_bug = str(error), not isinstance(error, FairlogError | OSError)
                logger.warning("cannot send output to other machines", extra={"error": complaint}, exc_info=is_bug)
            stop.wait(RETRY_S)


def _reply(value: bytes | None, output: Output, is_ours: Callable[[str], bool]) -> bytes | None:
    if not (request := _fields(value, bytes, str, str, int)):
        return None
    ticket, node, lease_id, offset = request
    if len(ticket) != 16 or offset < 0 or not _LEASE_ID.fullmatch(lease_id) or not is_ours(node):
        return None
    chunk = output.read(lease_id, offset)
    return bytes(msgpack.packb((ticket, chunk is not None, *(chunk or Chunk(0, b"", False)))))
