"""What running a scenario found."""

from typing import NamedTuple


class Failure(NamedTuple):
    step: int  # from 1
    subject: str  # such as running.a1
    expected: str
    actual: str

    def __str__(self) -> str:
        return f"step {self.step}: {self.subject}: expected {self.expected}, actual {self.actual}"


class CycleStep(NamedTuple):
    """One `cycle` step. Leases and preemptions count pods; the times cover the scheduler alone."""

    cycles: int
    leases: int
    preemptions: int
    cpu_s: float
    wall_s: float


class ScenarioResult(NamedTuple):
    failures: list[Failure]
    cycle_steps: list[CycleStep]

    @property
    def passed(self) -> bool:
        return not self.failures
