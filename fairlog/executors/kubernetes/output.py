"""Pods' output, fetched through the API server when someone asks for it."""

import json
import logging
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from tempfile import SpooledTemporaryFile

from fairlog.events.log import Log
from fairlog.events.requests.pods import Manifest
from fairlog.executors.kubernetes.api import Api, ApiError, path_of
from fairlog.executors.kubernetes.cluster import Cluster
from fairlog.executors.kubernetes.status import is_ours
from fairlog.executors.local.folder import read_record
from fairlog.executors.output import CHUNK_BYTES, Chunk
from fairlog.private_files import write_private

REFRESH_S = 1.0
AFTER_FAILURE_S = 10.0
KEPT_PODS = 1_024
logger = logging.getLogger(__name__)


def _note(log: Log, cluster_name: str) -> Path:
    return log.data_dir / "clusters" / f"{cluster_name}.json"


def note_cluster(log: Log, cluster: Cluster) -> None:
    """So that `fairlog logs` on this machine finds it. The note holds the kubeconfig's path, and no credentials."""
    write_private(_note(log, cluster.name), json.dumps(cluster._asdict()))


def noted_output(log: Log, cluster_name: str) -> "KubernetesOutput | None":
    if not (keys := read_record(_note(log, cluster_name))):
        return None
    return KubernetesOutput(log, Cluster(**keys))


class _Container:
    """The kubelet resumes only at a whole second, so the lines of the last one come again."""

    def __init__(self) -> None:
        self._since = b""  # a stamp, cut to its second
        self._seen: set[bytes] = set()
        self._last = b""  # a line without its end, such as a progress bar, comes again when it has grown

    def new_lines(self, api: Api, path: str, name: str) -> Iterator[bytes]:
        since = {"sinceTime": self._since.decode()} if self._since else {}
        before = set(self._seen)
        for line in api.lines(f"{path}/log", {"container": name, "timestamps": True, **since}):
            if line not in before:
                stamp, _, text = line.partition(b" ")
                if (second := re.sub(rb"\.[0-9]+", b"", stamp)) > self._since:
                    self._since, self._seen = second, set()
                if self._last and not self._last.endswith(b"\n") and line.startswith(self._last):
                    self._seen.discard(self._last)
                    text = line[len(self._last) :]
                self._seen.add(line)
                self._last = line
                yield text


class _Copy:
    """What one pod's containers have written so far."""

    def __init__(self, lease_id: str) -> None:
        self.lease_id = lease_id
        self.path = ""  # of the pod, once it is found
        self.file = SpooledTemporaryFile(CHUNK_BYTES)  # noqa: SIM115 (it goes with this object)
        self.size = 0
        self.ended = False
        self.fresh_until = 0.0
        self.containers: dict[str, _Container] = {}


class KubernetesOutput:
    """For one thread."""

    def __init__(self, log: Log, cluster: Cluster) -> None:
        self._cluster, self._owner, self._api = cluster, cluster.owner(log), Api(cluster)
        self._copies = lru_cache(maxsize=KEPT_PODS)(_Copy)
        self._next_try = 0.0

    def read(self, lease_id: str, offset: int) -> Chunk | None:
        copy = self._copies(lease_id)
        if offset >= copy.size and not copy.ended and time.monotonic() >= max(copy.fresh_until, self._next_try):
            try:
                self._refresh(copy)
            except ApiError as error:
                logger.warning("cannot get output from cluster %s: %s", self._cluster.name, error)
                self._next_try = time.monotonic() + AFTER_FAILURE_S
        if not (copy.size or copy.fresh_until):
            return None
        copy.file.seek(offset)
        return Chunk(offset, copy.file.read(CHUNK_BYTES), copy.ended)

    def _find(self, copy: _Copy) -> Manifest | None:
        paths = [path_of("pods", namespace, copy.lease_id) for namespace in self._cluster.namespaces]
        for path in [copy.path] if copy.path else paths:
            if (pod := self._api.find(path)) and is_ours(pod, self._owner):
                copy.path = path
                return pod
        return None

    def _refresh(self, copy: _Copy) -> None:
        if not (pod := self._find(copy)):
            copy.ended = bool(copy.path)
            return
        status = pod.get("status", {})
        copy.file.seek(copy.size)
        for each in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
            if each.get("state", {}).keys() & {"running", "terminated"} or each.get("lastState"):
                container = copy.containers.setdefault(each["name"], _Container())
                try:
                    for line in container.new_lines(self._api, copy.path, each["name"]):
                        copy.size += copy.file.write(line)
                except ApiError as error:
                    if error.code not in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):  # the container is no more
                        raise
        copy.ended = status.get("phase") in ("Succeeded", "Failed")
        copy.fresh_until = time.monotonic() + REFRESH_S
