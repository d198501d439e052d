"""The GPUs of one node that fractions share, by the number that `DeviceChosen` gives them."""

from collections.abc import Collection
from itertools import count

from fairlog.events.specs import WHOLE_GPU

LIVE, STOPPING, OVERDUE, HELD = "live", "stopping", "overdue", "held"
PODS = (LIVE, STOPPING, OVERDUE)
PROMISED = (LIVE, HELD)
STAYING = (LIVE, OVERDUE, HELD)


class SharedGpus:
    def __init__(self) -> None:
        self._shares: dict[object, tuple[int, int, str]] = {}  # by pod, or job with a hold: device, fraction, status

    def __bool__(self) -> bool:
        return bool(self._shares)

    def enter(self, user: object, device: int, fraction: int, status: str) -> None:
        self._shares[user] = device, fraction, status

    def strike(self, user: object) -> None:
        del self._shares[user]

    def taken(self, statuses: Collection[str], *, without: object = None) -> dict[int, int]:
        """By device, leaving out those of which nothing is."""
        taken: dict[int, int] = {}
        for user, (device, fraction, status) in self._shares.items():
            if status in statuses and user is not without:
                taken[device] = taken.get(device, 0) + fraction
        return taken

    def whole(self, statuses: Collection[str]) -> int:
        """What the devices that these have, and no live pod, amount to. For LIVE, those that live pods have."""
        devices = self.taken(statuses).keys()
        return WHOLE_GPU * len(devices if LIVE in statuses else devices - self.taken([LIVE]).keys())

    def joinable(self, *, without: object = None) -> dict[int, int]:
        """What is left of each device that stays in use."""
        taken = self.taken((*PODS, HELD), without=without)
        return {device: WHOLE_GPU - taken[device] for device in self.taken((LIVE, OVERDUE))}

    def for_adopted(self, fraction: int) -> int:
        """As `PodsAdopted` says."""
        fitting = [(left, device) for device, left in self.joinable().items() if left >= fraction]
        in_use = self.taken((*PODS, HELD))
        return min(fitting)[1] if fitting else next(device for device in count() if device not in in_use)
