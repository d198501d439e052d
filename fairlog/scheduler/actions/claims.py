"""preempt and reclaim: the search for victims whose room lets a job's whole minimum start."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import islice

from fairlog.scheduler.actions.clearing import Amounts, Clearing
from fairlog.scheduler.actions.eviction_rules import EvictionRules
from fairlog.scheduler.actions.placement import Plan, Rooms, Spots, domains, find_spots, task_orders
from fairlog.scheduler.actions.victims import Victims
from fairlog.scheduler.actions.walk import Donor, donors_in_order, pods_of
from fairlog.scheduler.model.jobs import PRIORITY_SHIFT, Pod, Shape
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Meter, Seat
from fairlog.scheduler.model.room import FEW, RoomIndex
from fairlog.scheduler.model.vectors import TIE_BITS
from fairlog.scheduler.state import State

# After this many nodes on which only the shares stood in the way, a reclaim looks for lone victims only.
MAX_REFUSALS = 4
LONG_WALK = 100  # pods; the round's later searches go on from where such a one ended
MAX_SECOND_TRIES = 8  # for one claimant


class Claim:
    """Widens step by step: preempt before reclaim, surplus pods before whole jobs, lower classes before higher.

    In each step it walks the pods in the reverse of the order of service, and clears the first node that it can.
    """

    __slots__ = (
        "_barred", "_crowded_out", "_index", "_is_lone", "_reach", "_refusals", "_rooms", "_rules", "_state", "spots",
        "victims",
    )  # fmt: skip
    spots: Spots
    victims: Victims

    def __init__(
        self, state: State, rules: EvictionRules, index: RoomIndex, rooms: Rooms, barred: Collection[Pod]
    ) -> None:
        self._state, self._rules, self._index, self._rooms, self._barred = state, rules, index, rooms, barred
        self._reach: dict[Seat | None, int] = {}
        self._refusals = 0
        self._crowded_out: list[Pod] = []  # in the last attempt
        # One pod that only room keeps out has tried every node as it is, so only its victims' nodes can take it.
        self._is_lone = rules.group.pods == 1 and not rules.seat.caps

    def search(self, may_reclaim: bool) -> bool:
        rules = self._rules
        claimant = (rules.seat.priority, rules.group.surplus, rules.preempts, may_reclaim, bool(rules.guarantors))
        for step in (steps := rules.donors.steps(*claimant)):
            rules.reclaims, rules.spares_within, rules.highest_class = step
            if self._attempt():
                return True
        return bool(steps and rules.donors.second_tries) and self._try_other_starts()

    def _try_other_starts(self) -> bool:
        """Small victims can use up what a share allows, leaving out the one that would do. So those left out go first.

        So do victims on the claimant's own side, whose loss lowers the share that others are compared with.
        """
        donors = self._rules.donors
        if not self._crowded_out and not self._has_own_side():
            return False
        starts: list[tuple[Pod, ...]] = [()]
        for tries, start in enumerate(starts):
            if start:
                if tries > MAX_SECOND_TRIES or not donors.second_tries:
                    break
                donors.second_tries -= 1
                if self._attempt(start):
                    return True
            self._begin(None)
            if all(map(self.victims.take, start)):
                largest = sorted(self._crowded_out, key=lambda pod: -pod.job.template.need.amount)
                jobs = {pod.job: pod for pod in (*largest, *self._own_side()) if pod not in self.victims.pods}
                starts += [(*start, pod) for pod in islice(jobs.values(), MAX_SECOND_TRIES)]
        return False

    def _has_own_side(self) -> bool:
        seat = self._rules.seat
        if not self._rules.reclaims:
            return False
        return bool(seat.growing) or any(len(each.children) + len(each.seats) > 1 for each in seat.account.path)

    def _own_side(self) -> Iterable[Pod]:
        if not self._has_own_side():
            return ()
        top = self._rules.seat.account.path[0]
        return islice(self._pods(lambda seat: seat.account.path[0] is top), 2)

    def _pods(self, wanted: Callable[[Seat], bool]) -> Iterator[Pod]:
        for donor in donors_in_order(self._rules, self.victims):
            if wanted(donor[0]):
                yield from pods_of(self._rules, self.victims, donor)

    def _begin(self, within: Collection[Node] | None) -> Plan:
        plan = Plan(self._index, dict(self._rooms), within)
        self.victims = Victims(self._state, self._rules, plan, self._barred)
        return plan

    def _domains(self) -> Sequence[Collection[Node] | None]:
        """Those with most room first, which need the fewest victims; of equals, the one with the first victim."""
        found = domains(self._state.matcher, self._index, self._rules.group)
        if len(found) < 2:
            return found
        self._begin(None)
        first = next((pod.node for pod in self._pods(lambda _: True)), None)
        index = self._index
        return sorted(filter(None, found), key=lambda nodes: (-(index.room_in(nodes) >> TIE_BITS), first not in nodes))

    def _attempt(self, start: tuple[Pod, ...] = ()) -> bool:
        rules, shapes = self._rules, self._rules.group.template.shapes
        self._reach, self._crowded_out = {}, []
        for within in self._domains():
            for tasks in task_orders(rules.group):
                plan = self._begin(within)
                self.victims.crowded_out = self._crowded_out
                if start and not all(map(self.victims.take, start)):
                    return False
                if rules.seat.caps and not all(map(self._relieve, rules.seat.caps)):
                    return False
                for task, count in tasks:
                    if not self._make_room(task, shapes[task], count):
                        break
                else:
                    self.spots = plan.spots
                    if len(self.victims.chosen) == 1 or self._spare_needless():
                        return True
        return False

    def _has_headroom(self, cap: Meter) -> bool:
        return cap.allows(self._rules.group.need, -self.victims.gone.get(cap, 0))

    def _relieve(self, cap: Meter) -> bool:
        """Headroom under a limit is taken like room."""
        if self._has_headroom(cap):
            return True
        need, victims, lanes = self._rules.group.need, self.victims, self._state.lanes
        for pod in self._pods(lambda seat: cap in seat.meters):
            headroom = cap.limit - cap.use - cap.stuck + victims.gone.get(cap, 0)
            lacking = ~(headroom + need.probe) & need.asked & cap.limited
            helps = lacking & lanes.nonzero(pod.job.template.shapes[pod.task].charge)
            if helps and victims.take(pod) and self._has_headroom(cap):
                return True
        return False

    def _make_room(self, task: int, shape: Shape, count: int) -> bool:
        victims, plan = self.victims, self.victims.plan
        if not self._is_lone or victims.chosen:
            count = plan.place(task, shape, count)
        tried: set[tuple[Node, int, int]] = set()
        self._refusals = 0
        while count:
            mark = len(victims.chosen)
            for donor in donors_in_order(self._rules, self.victims):
                if node := self._free_a_node(donor, shape, tried):
                    break
            else:
                return False
            if count := plan.fill(task, shape, count, (node,)):
                freed = [pod.node for pods, _ in victims.chosen[mark:] for pod in pods if plan.suits(pod.node, shape)]
                count = plan.fill(task, shape, count, freed)
        return True

    def _free_a_node(self, donor: Donor, shape: Shape, tried: set[tuple[Node, int, int]]) -> Node | None:
        rules, victims, plan, donors = self._rules, self.victims, self.victims.plan, self._rules.donors
        probe, asked, rooms, allowed = shape.probe, shape.asked, plan.rooms, shape.constraint.nodes
        few = plan.within or (allowed if len(allowed) * FEW < len(self._index.key_of) else None)
        lone_only, refused, running = False, None, donor[0].running
        for passed, pod in enumerate(pods_of(rules, victims, donor, few)):  # noqa: B007
            node, job = pod.node, pod.job
            room = rooms[node] if node in rooms else node.free + node.stopping
            alone = (room + job.template.shapes[pod.task].amount + probe) & asked == asked
            if alone and refused != (job, pod.task) and plan.suits(node, shape):
                mark = len(victims.chosen)
                if not victims.take(pod):
                    refused = (job, pod.task)
                elif not node.devices or shape.fits(rooms[node]):
                    break
                victims.undo(mark)
            if lone_only:
                continue
            if lone_only := self._refusals >= MAX_REFUSALS:
                largest = donors.largest_pods(donor[0])
                if not any(shape.fits(each + largest) for each in (*self._index.ceilings.rooms, *rooms.values())):
                    return None
                continue
            most = rules.wasteful_above if job.template.need.amount <= rules.wasteful_above else donors.any_amount
            amount, pods = donors.open_on(node, most)
            band = job.rank >> PRIORITY_SHIFT
            if (room + amount + probe) & asked == asked and (node, most, band) not in tried:
                if running[0].rank >> PRIORITY_SHIFT < band:  # higher priorities have their turn later
                    pods = [each for each in pods if each.job.seat is not job.seat or each.job.priority <= -band]
                if plan.suits(node, shape) and self._clear(node, pods, shape, room):
                    break
                tried.add((node, most, band))
        else:
            return None
        if passed > LONG_WALK and not few:
            donors.bookmark(donor[0], (donor[2], rules.wasteful_above), job)
        return node

    def _clear(self, node: Node, pods: list[Pod], shape: Shape, room: int) -> bool:
        victims, reach = self.victims, self._reach
        amounts: Amounts = {}
        for pod in pods:
            seat, template = pod.job.seat, pod.job.template
            lanes = reach[seat] if seat in reach else self._reach_of(seat)
            if lanes & template.holds and pod not in victims.pods and pod not in victims.barred:
                amounts[pod] = template.shapes[pod.task].amount
        if not shape.fits(room + sum(amounts.values())):
            return False
        if Clearing(self._rules, victims).clear(node, shape, amounts, room):
            return True
        self._refusals += self._rules.reclaims
        return False

    def _reach_of(self, seat: Seat | None) -> int:
        assert seat
        lanes = self._reach[seat] = self._rules.reach(seat, True) if seat in self._rules.donors.seats else 0
        return lanes

    def _spare_needless(self) -> bool:
        """Lets go of each victim without which the job still fits, the last chosen first. The rest must still pass."""
        victims, group, index = self.victims, self._rules.group, self._index
        nodes = {pod.node for pod in victims.pods if victims.plan.suits(pod.node, group.shape)}
        rooms = victims.plan.rooms
        for task, node in self.spots:
            rooms[node] += group.template.shapes[task].amount
        whole = {pods[0].job for pods, (_, _, surplus, _, _) in victims.chosen if not surplus}
        for at in reversed(range(chosen := len(victims.chosen))):
            victim = pods, (_, _, surplus, _, _) = victims.chosen[at]
            if surplus and pods[0].job in whole:
                continue
            victims.count(victim, -1)
            if self._is_lone:
                fitting = sorted((node.number, node) for node in nodes if group.shape.fits(rooms[node]))
                spots = [(group.tasks[0][0], node) for _, node in fitting[:1]]
            elif all(map(self._has_headroom, self._rules.seat.caps)):
                spots = find_spots(self._state.matcher, index, group, rooms) or []
            else:
                spots = []
            if spots:
                self.spots = spots
                del victims.chosen[at]
                whole.discard(pods[0].job)
            else:
                victims.count(victim, 1)
        return len(victims.chosen) == chosen or victims.all_pass()
