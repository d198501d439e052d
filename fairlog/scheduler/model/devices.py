"""GPUs that fractions share.

The ledger counts whole GPUs. It charges each fraction as a whole one, and refunds all but one of those that share a
device. So nothing that places whole GPUs needs to know of fractions.
"""

from enum import Flag, auto

from fairlog.events.specs import WHOLE_GPU


class Use(Flag):
    HOLD = auto()
    PREEMPTIBLE = auto()
    PINNED = auto()
    STOPPING = auto()
    RUNNING = PREEMPTIBLE | PINNED
    STAYING = RUNNING | HOLD
    PODS = RUNNING | STOPPING
    ANY = PODS | HOLD


class Devices:
    """One node's shared GPUs by number, each with the pods and holds on it."""

    __slots__ = ("shares",)

    def __init__(self) -> None:
        self.shares: dict[int, dict[object, tuple[int, Use]]] = {}

    def used(self, device: int, uses: Use) -> int:
        return sum([fraction for fraction, use in self.shares.get(device, {}).values() if use in uses])

    def refund(self, uses: Use) -> int:
        """In GPUs."""
        counts = (sum([use in uses for _, use in shares.values()]) for shares in self.shares.values())
        return sum([count - 1 for count in counts if count])

    def pieces(self, uses: Use) -> dict[int, int]:
        """What these uses leave of each device that a fraction may join.

        Free room leaves out a device on which nothing runs on, since a claimant may be counting on all of it.
        """
        anchors = Use.RUNNING if uses is Use.ANY else uses
        return {each: WHOLE_GPU - self.used(each, uses) for each in self.shares if self.used(each, anchors)}

    def choose(self, fraction: int, uses: Use) -> int:
        """The fullest device that has room, or else a number that is not in use."""
        fitting = [(left, device) for device, left in self.pieces(uses).items() if left >= fraction]
        return min(fitting)[1] if fitting else self.unused()

    def unused(self) -> int:
        return next(number for number in range(len(self.shares) + 1) if number not in self.shares)
