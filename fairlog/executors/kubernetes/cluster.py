"""Which cluster an executor serves, how it is reached, and the names that its things have in the log."""

import hashlib
import os
import re
import ssl
from pathlib import Path
from typing import NamedTuple

from lightkube import ConfigError, KubeConfig, SingleConfig
from lightkube.config.client_adapter import ConnectionParams
from lightkube.config.kubeconfig import PROXY_CONF

from fairlog.errors import BadInput
from fairlog.events.log import Log
from fairlog.events.specs import DEFAULT
from fairlog.ingester.files import load_documents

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


def find_kubeconfig(given: str | None) -> str:
    """Where kubectl would look. Empty inside a cluster, if there is no file."""
    listed = [given] if given else list(filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep)))
    if len(listed) > 1:
        raise BadInput("KUBECONFIG lists several files; name one with --kubeconfig")
    file = Path(listed[0] if listed else "~/.kube/config").expanduser().absolute()
    return "" if not listed and not file.exists() and "KUBERNETES_SERVICE_HOST" in os.environ else str(file)


def credentials(kubeconfig: str, context: str) -> SingleConfig:
    """Raises BadInput, whose message holds nothing of a secret."""
    place = kubeconfig or "the pod's service account"
    try:
        if kubeconfig:
            config = KubeConfig.from_dict(load_documents(kubeconfig)[0].data, kubeconfig)
        else:
            config = KubeConfig.from_service_account()
        chosen = config.get(context or None)
        if not chosen or not chosen.user:
            raise ConfigError("the context names no user")
        if chosen.cluster.server == PROXY_CONF.cluster.server:  # lightkube's guess, when none is given
            raise ConfigError("the context's cluster names no server of its own")
        ConnectionParams().httpx_params(chosen)
    except ConfigError as error:
        raise BadInput(f"{place}: {error}") from None
    except (OSError, ssl.SSLError) as error:
        raise BadInput(f"{place}: a certificate or key cannot be read: {error.strerror}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BadInput(f"{place}: expected a kubeconfig, whose context names one of its clusters and users") from None
    return chosen
