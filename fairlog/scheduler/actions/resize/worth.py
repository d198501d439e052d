"""What a speed is worth to a job: the square root of that speed over the work that it has left.

So a second replica counts for less than a first, and a short job for more than a long one, but no job for nothing.
"""

from collections.abc import Callable
from math import isqrt

from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.training import ONE, speed_now, work_left

WORK_FLOOR_MS = 4_000_000  # added to what is left, so that jobs of a few minutes count alike
# A new size is expected to last this long, and a tenth of the job's remaining time, up to the longest.
SHORTEST_STAY, LONGEST_STAY = 5, 30  # restart costs
PRECISION = 1 << 80


def restart_factor(job: Job, restart_ms: int) -> int:
    """In thousandths, the part of a new size's time that the restart leaves for work."""
    if not restart_ms:
        return ONE
    remaining_ms = work_left(job) * ONE // (speed_now(job) or ONE)
    stay_ms = min(SHORTEST_STAY * restart_ms + remaining_ms // 10, LONGEST_STAY * restart_ms)
    return ONE * stay_ms // (stay_ms + restart_ms)


def cost_for(job: Job, restart_ms: int) -> Callable[[float, bool], float]:
    """Less than nothing. The root is an integer's, so that every platform gives the same."""
    weight, factor = PRECISION // (work_left(job) + WORK_FLOOR_MS), restart_factor(job, restart_ms)
    return lambda speed, stays: -float(isqrt(weight * int(speed) * (ONE if stays else factor)))
