"""Holds for other people's pending pods."""

from fairlog.events.decisions import ForeignHoldSet
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.placement import lack
from fairlog.scheduler.model.nodes import ForeignPod, Node
from fairlog.scheduler.state import State


def hold_for_foreign_pods(agenda: Agenda) -> None:
    state = agenda.state
    for name, pod in state.foreign_pending.items():
        if pod.lapsed:
            continue
        node, since = _choose_node(state, pod), None
        if node and pod.ask.fits(_room_for(pod, node)):
            since = pod.free_since if node is pod.holds_on and pod.free_since is not None else state.now
        if since is not None and since + agenda.config.foreign_hold_timeout_ms <= state.now:
            agenda.decide(ForeignHoldSet(name, "", None, lapsed=True))
        elif node is not pod.holds_on or since != pod.free_since:
            agenda.decide(ForeignHoldSet(name, node.name if node else "", since))


def next_lapse(state: State) -> int | None:
    if not state.foreign_pending:
        return None
    timeout = state.settings.config.foreign_hold_timeout_ms
    pods = state.foreign_pending.values()
    return min((pod.free_since + timeout for pod in pods if pod.free_since is not None), default=None)


def _own_and_later(pod: ForeignPod, node: Node) -> int:
    return node.held_for_foreign(after=pod.serial - 1) if pod.holds_on is node else 0


def _room_for(pod: ForeignPod, node: Node) -> int:
    return node.free + _own_and_later(pod, node)


def _choose_node(state: State, pod: ForeignPod) -> Node | None:
    """Where it fits now, else where it is, else the node that lacks least among those that could ever take it."""
    assert pod.constraint
    ask, present = pod.ask, pod.holds_on

    def could_take(node: Node) -> bool:
        unleased = node.allocatable - node.foreign - node.held_for_foreign() + _own_and_later(pod, node)
        return node.uncordoned and ask.fits(unleased)

    stays = present is not None and present in pod.constraint.nodes and could_take(present)
    if present and stays and ask.fits(_room_for(pod, present)):
        return present
    if fitting := [node for node in pod.constraint.nodes if ask.fits(node.free) and could_take(node)]:
        return min(fitting, key=lambda node: (node.free, node.number))
    if stays:
        return present
    possible = filter(could_take, pod.constraint.nodes)
    return min(possible, key=lambda node: (lack(state.lanes, node.free, ask), node.number), default=None)
