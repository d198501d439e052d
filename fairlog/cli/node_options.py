"""The options that describe this machine as a node, which `up` and `run executor` share."""

from typing import TYPE_CHECKING, Annotated

import typer

from fairlog.cli.options import pairs
from fairlog.errors import BadInput

if TYPE_CHECKING:
    from fairlog.events.requests import Fault
    from fairlog.executors.local.machine import LocalNode

NodeOption = Annotated[str | None, typer.Option("--node", metavar="NAME", help="Default: the host's name.")]
ResourcesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--resources",
        metavar="NAME=AMOUNT,...",
        help="Offer these amounts instead of those found, as in cpu=8,memory=32Gi,gpu=2. 0 offers none.",
    ),
]
LabelsOption = Annotated[list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="A label of the node.")]
PoolOption = Annotated[str | None, typer.Option("--pool", metavar="NAME", help="The node's pool.")]
StopPodsOption = Annotated[
    bool,
    typer.Option(
        "--stop-pods", help="On exit, stop the running pods and queue their jobs again, instead of leaving them to run."
    ),
]


def node_from(name: str | None, resources: list[str] | None, labels: list[str] | None, pool: str | None) -> "LocalNode":
    from fairlog.events.requests import Fault
    from fairlog.executors.local.machine import local_node

    try:
        return local_node(name, pairs("--resources", resources, commas=True), pairs("--label", labels), pool)
    except Fault as fault:
        raise bad_flag(fault) from None


def bad_flag(fault: "Fault") -> BadInput:
    flag = {"name": "node", "labels": "label"}.get(key := str(fault.location[0]), key)
    return BadInput(f"--{flag}{str(fault).removeprefix(key)}")
