"""Takes several victims on one node: in order, or failing that the largest first, which needs the fewest."""

from collections.abc import Callable, Iterator

from fairlog.scheduler.actions.eviction_rules import EvictionRules
from fairlog.scheduler.actions.victims import Victims
from fairlog.scheduler.model.jobs import PRIORITY_SHIFT, Pod, Shape
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Seat

Amounts = dict[Pod, int]  # what each takes of its node


class Clearing:
    __slots__ = ("_rules", "_victims")

    def __init__(self, rules: EvictionRules, victims: Victims) -> None:
        self._rules, self._victims = rules, victims

    def clear(self, node: Node, shape: Shape, amounts: Amounts, room: int) -> bool:
        """Adds enough of these pods to the victims, or none."""
        victims = self._victims
        if not node.devices and not shape.fits(room + self._most_to_gain(amounts)):
            return False
        crowded = len(victims.crowded_out)
        if self._take_in_turn(node, shape, self._in_order(amounts), self._first_seat):
            return True
        emptied = room + sum(amounts.values())
        if node.devices or any(shape.fits(emptied - amount) for amount in amounts.values()):
            return self._take_in_turn(node, shape, _largest_first(amounts), next)
        if not victims.chosen:
            del victims.crowded_out[crowded:]  # all of them have to go, so no other choice can help
        return False

    def _take_in_turn(self, node: Node, shape: Shape, left: Amounts, choose: Callable[[Iterator[Pod]], Pod]) -> bool:
        victims, probe, asked = self._victims, shape.probe, shape.asked
        mark = len(victims.chosen)
        while ((room := victims.plan.room(node) + probe) + sum(left.values())) & asked == asked:
            if not (lacking := ~room & asked):
                return True
            del left[pod := choose(pod for pod in left if lacking & pod.job.template.shapes[pod.task].asked)]
            if victims.take(pod):
                if len(pod.job.pods) > 1:
                    left = {each: amount for each, amount in left.items() if each not in victims.pods}
            elif pod.job.seat and victims.gone.get(pod.job.seat.account) and len(pod.job.pods) == 1:
                left = {each: amount for each, amount in left.items() if each.job.seat is not pod.job.seat}
        victims.undo(mark)
        return False

    def _most_to_gain(self, amounts: Amounts) -> int:
        """At least what the shares let these pods give: of each seat one victim, and others up to its excess."""
        lanes, total = self._rules.lanes, 0
        by_seat: dict[Seat | None, list[Pod]] = {}
        for pod in amounts:
            by_seat.setdefault(pod.job.seat, []).append(pod)
        for seat, pods in by_seat.items():
            assert seat
            gain = sum([amounts[pod] for pod in pods])
            if (excess := self._rules.excess(seat)) is not None:
                gain = lanes.least(gain, excess + lanes.greatest({pod.job.template.full for pod in pods}))
            total += gain
        return total

    def _in_order(self, amounts: Amounts) -> Amounts:
        """As they go if they are of one seat."""
        most = self._rules.wasteful_above
        keyed = [
            (pod.job.rank >> PRIORITY_SHIFT, pod.job.template.need.amount <= most, pod.job.rank, pod.lease, pod)
            for pod in amounts
        ]
        return {each[-1]: amounts[each[-1]] for each in sorted(keyed, reverse=True)}

    def _first_seat(self, candidates: Iterator[Pod]) -> Pod:
        """The first pod of the seat that now comes last in the order of service."""
        pods = list(candidates)
        if self._rules.donors.growing:
            pods = [pod for pod in pods if self._victims.spare(pod.job, pod.task) > 0] or pods
        firsts: dict[Seat | None, Pod] = {}
        for pod in pods:
            firsts.setdefault(pod.job.seat, pod)
        if len(firsts) == 1:
            return pods[0]
        return firsts[
            min(filter(None, firsts), key=lambda s: (s.priority, [-self._victims.level(a) for a in s.account.path]))
        ]


def _largest_first(amounts: Amounts) -> Amounts:
    return dict(sorted(amounts.items(), key=lambda each: (each[1], each[0].job.rank, each[0].lease), reverse=True))
