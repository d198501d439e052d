"""A set of victims in which each passes the rules with all the others already gone."""

from collections.abc import Collection

from fairlog.events.specs import WHOLE_GPU
from fairlog.scheduler.actions.eviction_rules import EvictionRules, Gone, Verdict
from fairlog.scheduler.actions.placement import Plan
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import Job, Pod
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Account, Seat
from fairlog.scheduler.model.vectors import ONE_GPU
from fairlog.scheduler.state import State

Kind = tuple[Seat, int, bool, bool, int]  # all that the rules ask of a victim: seat, charge, surplus, safe, holds
Victim = tuple[list[Pod], Kind]  # one surplus pod, or a job's minimum


class Victims:
    __slots__ = (
        "_kinds", "_rules", "_spent", "_state", "barred", "chosen", "crowded_out", "gone", "plan", "pods", "verdicts",
    )  # fmt: skip

    def __init__(self, state: State, rules: EvictionRules, plan: Plan, barred: Collection[Pod]) -> None:
        self._state, self._rules, self.barred = state, rules, barred
        self.plan = plan  # gains the victims' room
        self.chosen: list[Victim] = []
        self.pods: set[Pod] = set()
        self.crowded_out: list[Pod] = []  # refused beside other victims; alone they might pass
        self.gone: Gone = {}
        rules.gone = self.gone
        self.verdicts: dict[Kind, Verdict] = {}
        self._kinds: dict[Kind, int] = {}
        self._spent: dict[tuple[Job, int], int] = {}  # surplus pods by task

    def spare(self, job: Job, task: int) -> int:
        return job.spare_pods(task) - self._spent.get((job, task), 0) if job.template.grows else 0

    def level(self, account: Account) -> float:
        """Its share over weight without the victims."""
        gone = self.gone.get(account)
        return account.level_at(account.use - gone) if gone else account.level()

    def is_open(self, pod: Pod) -> bool:
        return self._rules.donors.is_open(pod) and pod not in self.pods and pod not in self.barred

    def take(self, pod: Pod) -> bool:
        """Adds an open pod if it is surplus, or else its whole job if its class allows, unless that breaks a rule."""
        job, mark, highest_class = pod.job, len(self.chosen), self._rules.highest_class
        if job.template.grows and self.spare(job, pod.task) > 0:
            self._add([pod], True)
        elif highest_class is None or job.template.priority_class.priority > highest_class:
            return False
        elif len(job.pods) == 1:
            self._add([pod], False)
        else:
            pods = [each for each in reversed(job.pods.values()) if not each.stopping and each not in self.pods]
            if not all(map(self.is_open, pods)):
                return False
            minimum = []
            for each in pods:
                if self.spare(job, each.task) > 0:
                    self._add([each], True)
                else:
                    minimum.append(each)
            self._add(minimum, False)
        if self.all_pass():
            return True
        self.undo(mark)
        if mark:
            self.crowded_out.append(pod)
        return False

    def _add(self, pods: list[Pod], surplus: bool) -> None:
        state, job = self._state, pods[0].job
        seat, shapes, charge = job.seat, job.template.shapes, 0
        assert seat
        for pod in pods:
            charge += shapes[pod.task].charge
        if job.notes.hold and not surplus:  # for one more pod; it ends with the job
            charge += sum([shapes[task].charge for task, _ in job.notes.hold.spots])
        kind = seat, charge, surplus, job.notes.safe_until > state.now, job.template.holds
        self.chosen.append(victim := (pods, kind))
        self.count(victim, 1)

    def count(self, victim: Victim, sign: int) -> None:
        pods, kind = victim
        seat, charge, surplus, _, _ = kind
        gone, plan, job = self.gone, self.plan, pods[0].job
        for meter in seat.meters:
            gone[meter] = gone.get(meter, 0) + sign * charge
        for pod in pods:
            shape, room = job.template.shapes[pod.task], plan.room(pod.node)
            if shape.fraction:
                room -= self._shared_gpus_gained(pod.node)
            if sign > 0:
                self.pods.add(pod)
            else:
                self.pods.remove(pod)
            if shape.fraction:
                plan.rooms[pod.node] = room + sign * shape.joining.amount + self._shared_gpus_gained(pod.node)
            else:
                plan.rooms[pod.node] = room + sign * shape.amount
        if surplus:
            self._spent[job, pods[0].task] = self._spent.get((job, pods[0].task), 0) + sign
        elif job.notes.hold:
            for task, node in job.notes.hold.spots:
                plan.rooms[node] = plan.room(node) + sign * job.template.shapes[task].amount
        if count := self._kinds.get(kind, 0) + sign:
            self._kinds[kind] = count
        else:
            del self._kinds[kind]

    def _shared_gpus_gained(self, node: Node) -> int:
        """The shared GPUs that the victims empty, and one more if a claimant's fraction then fits beside others."""
        assert node.devices
        emptied, joinable, fraction = 0, False, self._rules.group.shape.fraction
        for shares in node.devices.shares.values():
            staying = {user: amount for user, (amount, use) in shares.items() if use & Use.STAYING}
            used = sum([amount for user, amount in staying.items() if user not in self.pods])
            emptied += bool(staying) and not used
            joinable = joinable or (used > 0 and 0 < fraction <= WHOLE_GPU - used)
        return (emptied + joinable) * ONE_GPU

    def all_pass(self) -> bool:
        verdicts = {}
        for kind in reversed(self._kinds):
            seat, charge, surplus, safe, holds = kind
            if not (verdict := self._rules.verdict(seat, charge, surplus, safe, holds)):
                return False
            verdicts[kind] = verdict
        self.verdicts = verdicts
        return True

    def undo(self, mark: int) -> None:
        while len(self.chosen) > mark:
            self.count(self.chosen.pop(), -1)
