"""What the checker reports."""

from enum import StrEnum
from typing import NamedTuple


class Invariant(StrEnum):
    OVERFULL_NODE = "overfull_node"
    UNSUITABLE_NODE = "unsuitable_node"
    HOLD_BROKEN = "hold_broken"
    LIMIT_BROKEN = "limit_broken"
    PARTIAL_GANG = "partial_gang"
    SPLIT_GANG = "split_gang"
    RUN_TWICE = "run_twice"
    STARTED_EARLY = "started_early"
    FORBIDDEN_EVICTION = "forbidden_eviction"
    USELESS_EVICTION = "useless_eviction"
    EVICTION_LOOP = "eviction_loop"
    LEFT_WAITING = "left_waiting"


class Fault(NamedTuple):
    invariant: Invariant
    jobs: tuple[str, ...]  # ids; the job that the message is about comes first
    message: str


class Finding(NamedTuple):
    """A fault, and the cycle that made it."""

    cycle: int
    time_ms: int
    invariant: Invariant
    jobs: tuple[str, ...]
    message: str
