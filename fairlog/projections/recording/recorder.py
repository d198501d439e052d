"""The observer that writes rows. It remembers nothing between cycles that does not follow from the state."""

from fairlog.events import decisions, inputs
from fairlog.events.catalog import Row, tag_of
from fairlog.events.history import Step
from fairlog.events.records import ORIGIN_BITS, Batch
from fairlog.events.specs import array_name, in_user_units, unpack_payload
from fairlog.projections.recording.readable import (
    EVENT_KINDS,
    Columns,
    amount_columns,
    in_units,
    kind_of,
    labels_json,
    to_json,
)
from fairlog.projections.recording.rows import Rows
from fairlog.projections.recording.settings import changed_keys, changed_queues
from fairlog.projections.recording.shares import Shares
from fairlog.scheduler.model.jobs import RETURNING, SUBMISSION_MASK, SUBMISSION_STEP, Job, Pod, Template
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.observer import Observer
from fairlog.scheduler.state import HOUR_MS, State

PACK_EVENTS = 1024  # see `Rows.pack`
SUBMITTED, STARTED, REJECTED = map(tag_of, [inputs.JobSubmitted, inputs.PodStarted, inputs.InputRejected])
WAITING, PREEMPTED = tag_of(decisions.JobsWaiting), tag_of(decisions.JobPreempted)
# These change what a job waits for, though not its state.
PHASE_CHANGES = frozenset(map(tag_of, [decisions.RoomHeld, decisions.HoldReleased, decisions.DependenciesMet]))


def _number(job: Job) -> int:
    return (job.rank & SUBMISSION_MASK) // SUBMISSION_STEP


def _party(job: Job) -> Columns:
    return _number(job), job.id, job.template.spec.queue


class Recorder(Observer):
    def __init__(self, state: State, position: int) -> None:
        """Goes on from the state's cycle, whose last event had this position."""
        self.rows = Rows()
        self.position = position
        self._state = state
        self._events = self.rows.new["events"]
        self._shares = Shares(state, self.rows)
        self._settings = state.settings
        self._queues = state.settings.queues if state.cycle else {}
        self._explained = {template for template in state.templates.values() if template.reason}
        # Of this cycle:
        self._cycle_start = position
        self._changed: dict[Job, str | None] = {}  # with the reason
        self._reexplained: dict[Template, None] = {}
        self._refusals = 0
        self._starts = 0  # reports that a pod has started, which change no share
        # Of the event in hand:
        self._input: tuple[Batch, int]
        self._time = 0  # never after the cycle's
        self._sender: tuple[str | None, bool] = (None, False)

    def input_read(self, batch: Batch, index: int) -> None:
        state = self._state
        if len(state.refusals) != self._refusals:
            self._note_refusal()
        time_ms, row = batch.time_ms, batch.events[index]
        self._input, self._time = (batch, index), time_ms if time_ms < state.now else state.now
        self._sender = batch.senders[index] or None, batch.source != ""
        self._starts += row[-1] == STARTED
        self._note_event(row, time_ms, False)

    def decision_read(self, row: Row) -> None:
        state, tag = self._state, row[-1]
        if len(state.refusals) != self._refusals:
            self._note_refusal()
        self._time, self._sender = state.now, ("scheduler", False)
        self._note_event(row, state.now, True)
        if tag == WAITING:
            self._reexplained[state.jobs[row[0]].template] = None
        elif tag in PHASE_CHANGES:
            self._changed.setdefault(state.jobs[row[0]])
        elif tag == PREEMPTED:
            self._note_preemption(decisions.JobPreempted._make(row))

    def job_submitted(self, job: Job, row: Row) -> None:
        self._note_submission(_number(job), row)
        self._changed[job] = None

    def job_changed(self, job: Job, reason: str) -> None:
        self._changed[job] = None if reason in ("", "admitted", "leased") else reason

    def job_reprioritized(self, job: Job) -> None:
        self._changed.setdefault(job)
        self._add("priority_changes", _number(job), job.priority, *self._sender)

    def pod_leased(self, pod: Pod) -> None:
        job, node = pod.job, pod.node
        head = (self._state.cycle, pod.leased_at, _number(job), job.id, pod.lease, len(job.pods) == 1, pod.index)
        self.rows.new["pod_leases"].append(
            (*head, pod.device, node.name, node.pool.name, *kind_of(job.template.packed).pods[pod.task])
        )

    def pod_started(self, pod: Pod) -> None:
        self.rows.new["pod_starts"].append((self._state.cycle, self._time_for(pod), _number(pod.job), pod.lease))

    def pod_ended(self, pod: Pod, outcome: str, exit_code: int | None, message: str) -> None:
        head = (self._state.cycle, self._time_for(pod), self.position, _number(pod.job), pod.lease)
        self.rows.new["pod_ends"].append((*head, pod.stopping or None, outcome, exit_code, message or None))
        if pod.job.phase == RETURNING and not pod.job.pods:
            self._changed.setdefault(pod.job)

    def node_changed(self, node: Node, removed: bool) -> None:
        report = node.report
        status = "removed" if removed else "ready" if node.open else "silent" if node.uncordoned else "cordoned"
        described = to_json(in_units(report.resources)), labels_json(report.labels), to_json(report.taints)
        amounts = amount_columns(dict(report.resources))
        self._add(
            "node_changes", node.name, status, report.pool, node.executor or None, *described, *self._sender, *amounts
        )

    def settings_changed(self) -> None:
        for change in changed_keys(self._settings, self._state.settings):
            self._add("settings_changes", *change, *self._sender)
        self._settings = self._state.settings

    def end_cycle(self, step: Step) -> None:
        """Call it once the step is applied. A job gets one row a cycle, for where the cycle left it."""
        state, changes = self._state, self.rows.new["job_changes"]
        cycle, now = state.cycle, state.now
        for job, reason in self._changed.items():
            template = job.template
            kind = kind_of(template.packed).key
            changes.append((cycle, now, _number(job), job.id, kind, job.state, job.phase, reason, job.priority))
            if template.reason is None and template in self._explained:
                self._reexplained[template] = None
        self._changed.clear()
        if self._reexplained:
            self._note_wait_reasons()
        if state.settings.queues is not self._queues:
            for queue in changed_queues(self._queues, state.settings.queues):
                self._add("queue_changes", *queue)
            self._queues = state.settings.queues
        if self.position - self._cycle_start > self._starts:
            self._shares.record()
        decided, first = len(step.cycle.decisions), self._cycle_start + 1
        counts = self.position - self._cycle_start - decided, decided
        self.rows.new["cycles"].append((cycle, now, first, *counts, step.cycle.policy_version, step.cursor.hash.hex()))
        self._cycle_start, self._refusals, self._starts = self.position, 0, 0

    def _time_for(self, pod: Pod) -> int:
        """Of the event in hand, but never before the lease."""
        return self._time if self._time > pod.leased_at else pod.leased_at

    def _add(self, table: str, *columns: object) -> None:
        self.rows.new[table].append((self._state.cycle, self._state.now, self.position, *columns))

    def _note_event(self, row: Row, time_ms: int, is_decision: bool) -> None:
        kind, (sender, is_claim) = EVENT_KINDS[row[-1]], self._sender
        job_id = None if kind.job_at is None else row[kind.job_at] or None
        self.position = position = self.position + 1
        cycle, detail = self._state.cycle, kind.describe(row[kind.detail_at :])
        self._events.append(
            (cycle, time_ms, position, kind.name, kind.version, is_decision, sender, is_claim, job_id, detail)
        )
        if not position % PACK_EVENTS:
            self.rows.pack()

    def _note_submission(self, number: int, row: Row) -> None:
        job_id, name, packed, packed_payload, priority, client_id, depends_on, job_set, labels, _ = row
        payload = unpack_payload(packed_payload) if packed_payload else {}
        head = (self._state.cycle, self._time, number, job_id, name or None, *self._sender, priority, client_id or None)
        described = (job_set or None, labels_json(labels), depends_on, payload.get("command"), payload.get("image"))
        self.rows.new["submissions"].append(head + described + (array_name(name, payload),) + kind_of(packed).job)

    def _note_refusal(self) -> None:
        """`apply` refused the last input."""
        state, (batch, index) = self._state, self._input
        self._refusals = len(state.refusals)
        source, origin, outcome, reason, job_id, _ = state.refusals[-1]
        if outcome == "duplicate":
            return
        row = batch.events[index]
        digest = row[1] if row[-1] == REJECTED else None
        request = None if digest else EVENT_KINDS[row[-1]].name
        place = (source, origin >> ORIGIN_BITS) if source else (None, None)
        self._add("rejections", request, outcome, reason, *self._sender, job_id or None, *place, digest)
        if row[-1] == SUBMITTED:
            self._note_submission(-self.position, row)
            fate: Columns = (kind_of(row[2]).key, "rejected", "rejected", reason, row[4])
            self.rows.new["job_changes"].append((state.cycle, state.now, -self.position, job_id, *fate))

    def _note_preemption(self, event: decisions.JobPreempted) -> None:
        state = self._state
        victim, claimant = state.jobs[event.job_id], state.jobs[event.claimant_id]
        tasks, gpus, gpu_ms = kind_of(victim.template.packed).pods, 0.0, 0.0
        for lease in event.leases:
            pod = victim.pods[lease]
            gpus += tasks[pod.task][-1]
            gpu_ms += tasks[pod.task][-1] * (state.now - pod.leased_at)
        taken = len(event.leases), gpus, gpu_ms / HOUR_MS, event.whole
        sides = event.victim_side or None, event.claimant_side or None, event.victim_value, event.claimant_value
        fair_share = event.fair_share if event.rule == "fair_share" else None
        self._add("preemptions", *_party(victim), *_party(claimant), *taken, event.rule, *sides, fair_share)

    def _note_wait_reasons(self) -> None:
        """A row without a rule says that no such job waits any more."""
        state, rows = self._state, {}
        for template in self._reexplained:
            head = (state.cycle, state.now, *kind_of(template.packed).group)
            if template.reason:
                self._explained.add(template)
                rule, resource, shortfall, subject = template.reason
                amount = float(in_user_units(resource, shortfall)) if resource else None
                rows[template.packed] = (*head, rule, resource or None, amount, subject or None)
            elif template in self._explained:
                self._explained.remove(template)
                # Like jobs that came after the last had left have a new template, whose reason counts.
                rows.setdefault(template.packed, (*head, None, None, None, None))
        self.rows.new["wait_reasons"] += rows.values()
        self._reexplained.clear()
