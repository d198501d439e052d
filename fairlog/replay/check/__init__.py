"""The invariant checker: audits any log against the scheduling rules, with no code of the scheduler's."""

from fairlog.replay.check.checker import Checker
from fairlog.replay.check.findings import Finding, Invariant

__all__ = ["Checker", "Finding", "Invariant"]
