"""preempt and reclaim: the search for victims whose room lets a job's whole minimum start."""

from collections.abc import Iterator

from fairlog.scheduler.actions.eviction_rules import EvictionRules
from fairlog.scheduler.actions.placement import Plan, Rooms, Spots, domains, find_spots, task_orders
from fairlog.scheduler.actions.victims import Victims
from fairlog.scheduler.model.jobs import Pod, Shape
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Account, Meter, Seat
from fairlog.scheduler.model.room import RoomIndex
from fairlog.scheduler.state import State


class Claim:
    """Widens step by step: preempt before reclaim, surplus pods before whole jobs, lower classes before higher.

    In each step it walks the pods in the reverse of the order of service, and clears the first node that it can.
    """

    __slots__ = ("_ceiling", "_index", "_reachable", "_rooms", "_rules", "_state", "spots", "victims")
    spots: Spots
    victims: Victims

    def __init__(self, state: State, rules: EvictionRules, index: RoomIndex, rooms: Rooms) -> None:
        self._state, self._rules, self._index, self._rooms = state, rules, index, rooms
        self._ceiling: int | None = None  # the highest class whose whole jobs may go; None for surplus pods only
        self._reachable: dict[Seat | None, bool] = {}

    def search(self, may_reclaim: bool) -> bool:
        rules = self._rules
        donors, own = rules.donors, rules.seat.priority
        for rules.reclaims in (False, True) if may_reclaim else (False,):
            if rules.reclaims:
                classes = [each for each in donors.priorities if each <= own or rules.guarantors]
            else:
                classes = [each for each in donors.priorities if each < own and rules.preempts]
            steps: list[tuple[bool, int | None]] = [(False, None)] if donors.growing else []
            if not rules.group.surplus:
                steps += [
                    (spare, each) for spare in (True, False)[not self._state.has_guarantees :] for each in classes
                ]
            for rules.spares_within, self._ceiling in steps:
                if self._attempt():
                    if len(self.victims.chosen) > 1:
                        self._spare_needless()
                    return True
        return False

    def _attempt(self) -> bool:
        rules, shapes = self._rules, self._rules.group.template.shapes
        self._reachable = {}
        for within in domains(self._state.matcher, self._index, rules.group):
            for tasks in task_orders(rules.group):
                plan = Plan(self._index, dict(self._rooms), within)
                self.victims = Victims(self._state, rules, plan)
                if not all(map(self._relieve, rules.seat.caps)):
                    return False
                for task, count in tasks:
                    if not self._make_room(task, shapes[task], count):
                        break
                else:
                    self.spots = plan.spots
                    return True
        return False

    def _has_headroom(self, cap: Meter) -> bool:
        return cap.allows(self._rules.group.need, -self.victims.gone.get(cap, 0))

    def _relieve(self, cap: Meter) -> bool:
        """Headroom under a limit is taken like room."""
        if self._has_headroom(cap):
            return True
        need, victims, lanes = self._rules.group.need, self.victims, self._state.lanes
        for pod in self._pods_in_order(cap):
            headroom = cap.limit - cap.use - cap.stuck + victims.gone.get(cap, 0)
            lacking = ~(headroom + need.probe) & need.asked & cap.limited
            helps = lacking & lanes.nonzero(pod.job.template.shapes[pod.task].charge)
            if helps and victims.take(pod, self._goes_whole(pod)) and self._has_headroom(cap):
                return True
        return False

    def _make_room(self, task: int, shape: Shape, count: int) -> bool:
        victims, plan = self.victims, self.victims.plan
        count = plan.place(task, shape, count)
        tried: set[Node] = set()
        while count:
            mark = len(victims.chosen)
            for pod in self._pods_in_order():
                node = pod.node
                if not plan.suits(node, shape):
                    continue
                room = plan.room(node)
                if shape.fits(room + pod.job.template.shapes[pod.task].amount) and victims.take(
                    pod, self._goes_whole(pod)
                ):
                    break
                if node not in tried:
                    if self._clear(node, shape, room):
                        break
                    tried.add(node)
            else:
                return False
            freed = dict.fromkeys([node, *(pod.node for pods, _ in victims.chosen[mark:] for pod in pods)])
            count = plan.fill(task, shape, count, [each for each in freed if plan.suits(each, shape)])
        return True

    def _clear(self, node: Node, shape: Shape, room: int) -> bool:
        """Takes several victims on one node: in order, or failing that the largest first, which needs the fewest."""
        victims, pods = self.victims, []
        for pod in node.pods:
            job = pod.job
            if job.template.preemptible and self._reaches(job.seat) and not pod.stopping and pod not in victims.pods:
                pods.append(pod)
                room += job.template.shapes[pod.task].amount
        if not shape.fits(room):
            return False
        mark = len(victims.chosen)
        for key in (self._victim_order, _largest_first):
            waiting = sorted(pods, key=key)
            while waiting:
                pod = waiting.pop(0)
                lacking = ~(victims.plan.room(node) + shape.probe) & shape.asked
                helps = lacking & pod.job.template.shapes[pod.task].asked and pod not in victims.pods
                if helps and victims.take(pod, self._goes_whole(pod)):
                    if shape.fits(victims.plan.room(node)):
                        return True
                    waiting.sort(key=key)
            victims.undo(mark)
        return False

    def _reaches(self, seat: Seat | None) -> bool:
        if (reaches := self._reachable.get(seat)) is None:
            assert seat
            reaches = self._reachable[seat] = seat in self._rules.donors.seats and self._rules.may_reach(seat, True)
        return reaches

    def _goes_whole(self, pod: Pod) -> bool:
        assert pod.job.seat
        return self._ceiling is not None and pod.job.seat.priority <= self._ceiling

    def _level(self, account: Account) -> float:
        gone = self.victims.gone.get(account)
        return account.level_at(account.use - gone) if gone else account.level()

    def _victim_order(self, pod: Pod) -> tuple[object, ...]:
        job = pod.job
        assert job.seat
        levels = [-self._level(account) for account in job.seat.account.path]
        return self.victims.spare(job, pod.task) <= 0, job.seat.priority, levels, -job.rank, -pod.lease

    def _pods_in_order(self, under: Meter | None = None) -> Iterator[Pod]:
        rules, victims = self._rules, self.victims
        for surplus in (True, False)[not rules.donors.growing :]:
            for priority in rules.donors.priorities:
                if not surplus and (self._ceiling is None or priority > self._ceiling):
                    return
                for seat in self._seats_in_order(rules.seat.pool.root, priority):
                    if (under and under not in seat.meters) or not rules.may_reach(seat, surplus):
                        continue
                    for job in reversed(seat.growing if surplus else seat.running):
                        for pod in reversed(job.pods.values()):
                            if not (
                                pod.stopping or pod in victims.pods or (surplus and victims.spare(job, pod.task) <= 0)
                            ):
                                yield pod

    def _seats_in_order(self, parent: Account, priority: int) -> Iterator[Seat]:
        donors = self._rules.donors
        ranking = donors.ranking(parent)
        if self.victims.chosen and len(ranking) > 1:
            ranking = sorted(ranking, key=lambda entry: -self._level(entry[-1]))
        for _, _, _, account in ranking:
            if account.children:
                yield from self._seats_in_order(account, priority)
            for seat in account.seats:
                if seat.priority == priority and seat in donors.seats:
                    yield seat

    def _spare_needless(self) -> None:
        """Lets go of each victim without which the job still fits, the last chosen first."""
        victims, group, index = self.victims, self._rules.group, self._index
        victims.plan = Plan(index, dict(self._rooms))
        rooms = victims.plan.rooms
        for pod in victims.pods:
            rooms[pod.node] = victims.plan.room(pod.node) + pod.job.template.shapes[pod.task].amount
        whole = {pods[0].job for pods, (_, _, surplus, _) in victims.chosen if not surplus}
        for at in reversed(range(len(victims.chosen))):
            victim = pods, (_, _, surplus, _) = victims.chosen[at]
            if surplus and pods[0].job in whole:
                continue
            victims.count(victim, -1)
            if all(map(self._has_headroom, self._rules.seat.caps)) and (
                spots := find_spots(self._state.matcher, index, group, rooms)
            ):
                self.spots = spots
                del victims.chosen[at]
                whole.discard(pods[0].job)
            else:
                victims.count(victim, 1)
        victims.all_pass()


def _largest_first(pod: Pod) -> tuple[object, ...]:
    return -pod.job.template.shapes[pod.task].amount, -pod.job.rank, -pod.lease
