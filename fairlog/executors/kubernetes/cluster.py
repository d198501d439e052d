"""Which cluster an executor serves, and the names that its things have in the log."""

import hashlib
import re
from typing import NamedTuple

from fairlog.events.log import Log
from fairlog.events.specs import DEFAULT

PREFIX = "fairlog/"  # of the labels and annotations that only fairlog sets
OWNER = "fairlog/owner"
JOB = "fairlog/job"
LEASE = "fairlog/lease"
CYCLE = "fairlog/cycle"  # that made the lease
DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Cluster(NamedTuple):
    name: str
    kubeconfig: str  # empty: the service account of the pod that this runs in
    context: str = ""
    namespaces: tuple[str, ...] = (DEFAULT,)
    pool: str = DEFAULT
    labels: tuple[tuple[str, str], ...] = ()
    ingress_domain: str = ""
    keep_finished_s: float = 3600.0

    def named(self, name: str) -> str:
        """A node's or a foreign pod's name in the log. No name in Kubernetes holds a slash."""
        return f"{self.name}/{name}"

    def has(self, name_in_log: str) -> bool:
        return name_in_log.startswith(f"{self.name}/")

    def owner(self, log: Log) -> str:
        """Marks the objects that this log has made in this cluster. Nothing else is ever deleted."""
        return hashlib.sha256(f"{log.identity} {self.name}".encode()).hexdigest()[:16]


def own_name(name_in_log: str) -> str:
    return name_in_log.partition("/")[2]


def as_dns_label(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:63].strip("-")
