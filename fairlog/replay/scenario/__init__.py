"""Scenario files: a small cluster, what happens to it, and what must hold."""

from fairlog.replay.scenario.result import CycleStep, Failure, ScenarioResult
from fairlog.replay.scenario.runner import run_scenario

__all__ = ["CycleStep", "Failure", "ScenarioResult", "run_scenario"]
