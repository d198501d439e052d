"""The options of `run executor --kubernetes`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairlog.cli.node_options import bad_flag
from fairlog.cli.options import pairs
from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.executors.kubernetes.cluster import Cluster


def _option(flag: str, metavar: str | None, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Kubernetes")


KubernetesOption = Annotated[bool, _option("--kubernetes", None, "Serve a Kubernetes cluster, not this machine.")]
KubeconfigOption = Annotated[
    str | None, _option("--kubeconfig", "FILE", "Default: $KUBECONFIG, ~/.kube/config, or the pod's service account.")
]
ContextOption = Annotated[str | None, _option("--context", "NAME", "Default: the kubeconfig's current one.")]
ClusterOption = Annotated[str | None, _option("--cluster", "NAME", "Its name in the log. Default: the context's.")]
NamespacesOption = Annotated[
    list[str] | None, _option("--namespace", "NAME,...", "Where jobs may run. Default: default.")
]
IngressDomainOption = Annotated[str | None, _option("--ingress-domain", "DOMAIN", "Jobs' ingress hosts end in this.")]
KeepFinishedOption = Annotated[
    str | None, _option("--keep-finished", "DURATION", "How long a finished pod and its output stay. Default: 1h.")
]


def refuse_given(cause: str, **options: object) -> None:
    if flag := next((name for name, value in options.items() if value), None):
        raise BadInput(f"--{flag.replace('_', '-')}: {cause}")


def cluster_from(
    labels: list[str] | None,
    pool: str | None,
    *,
    kubeconfig: str | None,
    context: str | None,
    cluster: str | None,
    namespace: list[str] | None,
    ingress_domain: str | None,
    keep_finished: str | None,
) -> "Cluster":
    from fairlog.events.requests import Fault, NodeRequest
    from fairlog.events.requests.units import duration_ms
    from fairlog.executors.kubernetes.cluster import DNS_LABEL, Cluster, as_dns_label
    from fairlog.executors.kubernetes.connection import connection_to, find_kubeconfig

    file = find_kubeconfig(kubeconfig)
    context = connection_to(file, context or "").context
    name = cluster or as_dns_label(context[-63:])
    namespaces = tuple(dict.fromkeys(each.strip() for given in namespace or ["default"] for each in given.split(",")))
    domain = ingress_domain.split(".") if ingress_domain else []
    for flag, words in (("cluster", [name]), ("namespace", namespaces), ("ingress-domain", domain)):
        if not all(map(DNS_LABEL.fullmatch, words)):
            raise BadInput(f"--{flag}: expected a name of at most 63 lower-case letters, digits and hyphens")
    try:
        node = NodeRequest.parse({"name": name, "resources": {}, "labels": pairs("--label", labels), "pool": pool})
        keep_s = duration_ms(keep_finished or "1h") / 1000
    except Fault as fault:
        raise bad_flag(fault) from None
    except ValueError as error:
        raise BadInput(f"--keep-finished: {error}") from None
    return Cluster(name, file, context, namespaces, node.pool, node.labels, ingress_domain or "", keep_s)
