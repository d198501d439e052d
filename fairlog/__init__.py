"""fairlog: a batch and GPU scheduler on an event log."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairlog.errors import BadInput, FairlogError

if TYPE_CHECKING:
    from fairlog.ingester.client import Client

__all__ = ["BadInput", "Client", "FairlogError", "History"]

# Imported on first use, so that the command line starts quickly.
_HOMES = {"Client": "fairlog.ingester.client", "History": "fairlog.replay.history"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fairlog' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
