"""Runs a scenario through real events, a real log and the real scheduler, in virtual time."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairlog.events.catalog import Row, tag_of
from fairlog.events.decisions import JobLeased, JobPreempted, RequestRefused
from fairlog.events.embedded import EmbeddedLog
from fairlog.events.records import Cycle
from fairlog.events.requests import Fault
from fairlog.executors.simulated import SimulatedExecutor
from fairlog.ingester.files import Document, File, load_documents
from fairlog.replay.scenario.decisions import differences
from fairlog.replay.scenario.expectations import mismatches
from fairlog.replay.scenario.format import (
    SETTLE,
    ExpectStep,
    Scenario,
)
from fairlog.replay.scenario.references import check_references
from fairlog.replay.scenario.result import CycleStep, Failure, ScenarioResult
from fairlog.replay.scenario.spelling import START_MS
from fairlog.replay.scenario.stage import Stage
from fairlog.replay.simulation.cluster import VirtualCluster

SETTLE_CYCLES = 100
LEASED, PREEMPTED, REFUSED = tag_of(JobLeased), tag_of(JobPreempted), tag_of(RequestRefused)


def run_scenario(source: File | Document | dict[str, Any], log_folder: str | Path | None = None) -> ScenarioResult:
    """The log is kept only if a folder is named. A fault in the file itself raises BadInput."""
    document = _document(source)
    scenario = document.parse(Scenario)
    try:
        check_references(scenario)
        with ExitStack() as stack:
            folder = Path(log_folder or stack.enter_context(TemporaryDirectory(prefix="fairlog-scenario-")))
            log = stack.enter_context(EmbeddedLog(folder, simulated=True))
            cluster = stack.enter_context(closing(VirtualCluster(log, START_MS, SimulatedExecutor(), "scenario")))
            return _Runner(cluster, scenario).run()
    except Fault as fault:
        raise document.bad_input(fault) from None


def _document(source: File | Document | dict[str, Any]) -> Document:
    if isinstance(source, Document):
        return source
    if isinstance(source, dict):
        return Document(source)
    first, *others = (item for each in load_documents(source) for item in each.items() or [each])
    if others:
        raise others[0].bad_input(Fault("a file holds one scenario, but a second begins here"))
    return first


class _Runner:
    """Runs the cycles and judges the expectations. All other steps are the stage's."""

    def __init__(self, cluster: VirtualCluster, scenario: Scenario) -> None:
        self._cluster, self._scenario = cluster, scenario
        # Names and decisions are kept only if a step needs them.
        self._is_exact = any(s.publish or (s.expect and s.expect.decisions is not None) for s in scenario.steps)
        self._stage = Stage(cluster, keeps_names=self._is_exact)
        self._result = ScenarioResult([], [])
        self._preempted: Counter[str] = Counter()  # since the last expect
        self._decided: list[Row] = []  # likewise

    def run(self) -> ScenarioResult:
        self._stage.set_up(self._scenario)
        for step in self._scenario.steps:
            self._stage.step += 1
            kind, value = step.action
            getattr(self if kind in ("cycle", "expect") else self._stage, kind)(value)
        self._cluster.write()
        return self._result

    def cycle(self, count: int | str) -> None:
        cycles = leases = preemptions = 0
        cpu_s = wall_s = 0.0
        for _ in range(count if isinstance(count, int) else SETTLE_CYCLES):
            self._stage.let_pass(0)
            self._cluster.write()
            self._stage.beat()
            cpu_before, wall_before = time.process_time(), time.perf_counter()
            cycle = self._cluster.scheduler.run_cycle()
            cpu_s += time.process_time() - cpu_before
            wall_s += time.perf_counter() - wall_before
            cycles += 1
            if cycle:
                leased, preempted = self._observe(cycle)
                leases, preemptions = leases + leased, preemptions + preempted
            if count == SETTLE and not (cycle and (cycle.decisions or self._cluster.has_unread)):
                break
        else:
            if count == SETTLE:
                self._failed("cycle", "to settle", f"still deciding after {SETTLE_CYCLES} cycles")
        self._result.cycle_steps.append(CycleStep(cycles, leases, preemptions, cpu_s, wall_s))

    def expect(self, step: ExpectStep) -> None:
        stage = self._stage
        for mismatch in mismatches(step, stage.state(), stage.groups, stage.job_ids, self._preempted):
            self._failed(*mismatch)
        if step.decisions is not None:
            for difference in differences(step.decisions, self._decided, stage.name_of):
                self._failed(*difference)
        self._preempted.clear()
        self._decided.clear()

    def _observe(self, cycle: Cycle) -> tuple[int, int]:
        """The pods that it leased and preempted."""
        self._cluster.observe(cycle)
        self._stage.last_cycle = cycle.number
        if self._is_exact:
            self._decided += cycle.decisions
        leased = preempted = 0
        for row in cycle.decisions:
            if row[-1] == LEASED:
                leased += len(row[1])
            elif row[-1] == PREEMPTED:
                preempted += len(row[1])
                self._preempted[row[0]] += len(row[1])
            elif row[-1] == REFUSED and (refusal := RequestRefused._make(row)).origin in self._stage.configuring:
                step = self._stage.configuring[refusal.origin]
                raise Fault(f"the scheduler refused this: {refusal.reason}", *(("steps", step - 1) if step else ()))
        return leased, preempted

    def _failed(self, subject: str, expected: str, actual: str) -> None:
        self._result.failures.append(Failure(self._stage.step, subject, expected, actual))
