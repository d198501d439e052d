"""Counts requests by caller, from zero in each period."""

import time
from collections import Counter


class Tally:
    def __init__(self, period_s: int) -> None:
        self._period_s, self._period, self._counts = period_s, 0, Counter[str]()

    def add(self, caller: str) -> int:
        """The caller's count in this period, this one included."""
        if (period := int(time.monotonic()) // self._period_s) != self._period:
            self._period, self._counts = period, Counter()
        self._counts[caller] += 1
        return self._counts[caller]
