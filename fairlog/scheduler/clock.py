"""The time that a scheduler gives its cycles. It starts from the system's clock, and never follows a jump of it."""

import logging
import time

SLEW = 0.001  # so much faster or slower it runs while the system's clock disagrees
WARN_AT_MS = 60_000
# Counts while the machine sleeps, as CLOCK_MONOTONIC does on systems without the other.
_ELAPSED = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
logger = logging.getLogger("fairlog.scheduler")


def wall_clock() -> int:
    return time.time_ns() // 1_000_000


def elapsed_ms() -> float:
    return time.clock_gettime(_ELAPSED) * 1000


class ClusterClock:
    """Between two readings it moves by the time that has passed, within SLEW, whatever the system's clock does."""

    def __init__(self) -> None:
        self._now, self._read_at = float(wall_clock()), elapsed_ms()
        self._is_guess = True  # only this machine's clock vouches for it
        self._has_warned = False

    def __call__(self) -> int:
        elapsed = elapsed_ms()
        passed, self._read_at = elapsed - self._read_at, elapsed
        behind = wall_clock() - (self._now + passed)
        self._now += passed + max(-passed * SLEW, min(behind, passed * SLEW))
        if (disagrees := abs(behind) > WARN_AT_MS) and not self._has_warned:
            words = "the system's clock differs from the cluster's time, which does not jump"
            logger.warning(words, extra={"system_ahead_s": round(behind / 1000)})
        self._has_warned = disagrees
        return int(self._now)

    def reach(self, time_ms: int) -> None:
        """History has come this far, so time goes on from there if the system's clock is behind it."""
        if time_ms > self():
            self._now = time_ms

    def witness(self, time_ms: int) -> None:
        """A leader has just written a cycle with this time, which outranks this machine's clock."""
        if self._is_guess:
            self._now, self._read_at, self._is_guess = time_ms, elapsed_ms(), False
        self.reach(time_ms)
