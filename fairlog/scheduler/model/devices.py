"""GPUs that fractions share.

The ledger counts whole GPUs. It charges each fraction as a whole one, and refunds all but one of those that share a
device. So nothing that places whole GPUs needs to know of fractions.
"""

from enum import IntEnum

from fairlog.events.specs import WHOLE_GPU


class Use(IntEnum):
    """Bits, and the sets of them that each measure of room counts."""

    HOLD = 1
    PREEMPTIBLE = 2
    PINNED = 4
    STOPPING = 8
    RUNNING = PREEMPTIBLE | PINNED
    STAYING = RUNNING | HOLD
    PODS = RUNNING | STOPPING
    ANY = PODS | HOLD


class Devices:
    """One node's shared GPUs by number, each with the pods and holds on it."""

    __slots__ = ("_widest", "shares")

    def __init__(self) -> None:
        self.shares: dict[int, dict[object, tuple[int, Use]]] = {}
        self._widest: dict[Use, int] = {}

    def set(self, device: int, user: object, fraction: int, use: Use | None) -> None:
        self._widest.clear()
        if use:
            self.shares.setdefault(device, {})[user] = fraction, use
        elif len(self.shares[device]) > 1:
            del self.shares[device][user]
        else:
            del self.shares[device]

    def used(self, device: int, uses: Use) -> int:
        return sum([fraction for fraction, use in self.shares.get(device, {}).values() if use & uses])

    def refund(self, uses: Use) -> int:
        """In GPUs."""
        counts = (sum([use & uses > 0 for _, use in shares.values()]) for shares in self.shares.values())
        return sum([count - 1 for count in counts if count])

    def pieces(self, uses: Use) -> dict[int, int]:
        """What these uses leave of each device that a fraction may join.

        Free room leaves out a device on which nothing stays running, since a claimant may be counting on all of it.
        """
        anchors = Use.RUNNING if uses is Use.ANY else uses
        return {each: WHOLE_GPU - self.used(each, uses) for each in self.shares if self.used(each, anchors)}

    def widest(self, uses: Use) -> int:
        if uses not in self._widest:
            self._widest[uses] = max(self.pieces(uses).values(), default=0)
        return self._widest[uses]

    def choose(self, fraction: int, uses: Use) -> int:
        """The fullest device that has room, or else a number that is not in use."""
        fitting = [(left, device) for device, left in self.pieces(uses).items() if left >= fraction]
        return min(fitting)[1] if fitting else self.unused()

    def unused(self) -> int:
        return next(number for number in range(len(self.shares) + 1) if number not in self.shares)
