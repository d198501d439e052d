"""Turns a team and its pool into the numbers that the search takes, and its answer back into nodes."""

from collections import Counter
from collections.abc import Collection, Iterator

from fairlog.scheduler.actions.resize.options import options_for
from fairlog.scheduler.actions.resize.packing import Bidder, Fit, Floor
from fairlog.scheduler.actions.resize.search import search
from fairlog.scheduler.actions.resize.teams import Team
from fairlog.scheduler.actions.resize.worth import cost_for
from fairlog.scheduler.apply.transitions import domain_of
from fairlog.scheduler.model.jobs import Job, Template
from fairlog.scheduler.model.nodes import Domain, Node
from fairlog.scheduler.model.training import curve_of, live_nodes
from fairlog.scheduler.model.vectors import LANE_MASK
from fairlog.scheduler.state import State

Kind = tuple[Template, Domain | None]


class Layout:
    """For one pool and one run."""

    def __init__(self, state: State, reserved: Collection[Node]) -> None:
        self._state, self._reserved = state, reserved
        self._spans: dict[Job, bool] = {}

    def plan(self, team: Team, newcomers: list[Job], budget: int) -> dict[Job, Counter[Node]] | None:
        """Where each job's replicas should be."""
        jobs = [*team.running, *newcomers]
        current = {job: live_nodes(job) for job in jobs}
        kinds = {job: (job.template, domain_of(job) if job.pods else None) for job in jobs}
        found = {node for nodes in current.values() for node in nodes}
        for job in {(job.template.shapes[0].amount, *_reach(kinds[job])): job for job in jobs}.values():
            found.update(self._free_nodes(team, kinds[job], budget // team.units(job)))
        nodes = sorted(found, key=lambda node: node.number)
        numbers = {node: number for number, node in enumerate(nodes)}
        rooms = [node.free + node.stopping for node in nodes]
        for job, own in current.items():
            for node, replicas in own.items():
                rooms[numbers[node]] += replicas * job.template.shapes[0].amount
        fits = {job.template.shapes[0].amount: Fit(job.template.shapes[0]) for job in jobs}
        reaches = {_reach(kind): kind for kind in kinds.values()}
        suiting = {key: [numbers[node] for node in nodes if _suits(node, kind)] for key, kind in reaches.items()}
        bidders = []
        for job, own in current.items():
            fit, allowed = fits[job.template.shapes[0].amount], suiting[_reach(kinds[job])]
            if job.notes.avoid:
                allowed = [at for at in allowed if nodes[at] in own or nodes[at].name not in job.notes.avoid]
            place = tuple(sorted([(numbers[node], replicas) for node, replicas in own.items()]))
            bidders.append(self._bid(job, Bidder([], place, team.units(job), fit, allowed), rooms))
        if not all(bidder.options for bidder in bidders):
            return None
        in_all = sum([self._state.lanes.clamp(room) >> team.lane & LANE_MASK for room in rooms])
        places = search(bidders, min(budget, in_all), Floor(rooms, self._spanned(team, nodes)))
        if places is None:
            return None
        return {job: Counter({nodes[at]: n for at, n in place}) for job, place in zip(jobs, places, strict=True)}

    def _bid(self, job: Job, bidder: Bidder, rooms: list[int]) -> Bidder:
        task, size = job.template.spec.tasks[0], len(job.pods)
        pods = [count for at in bidder.nodes if (count := bidder.fit[rooms[at]])]
        one, several = (
            [0, *curve, *[curve[-1]] * (max(size, task.min_replicas) - len(curve))][: most + 1]
            for curve, most in (
                (curve_of(job, False), max(pods, default=0)),
                (curve_of(job, True), sum(pods) if len(pods) > 1 else 0),
            )
        )
        sizes = range(task.min_replicas, (task.replicas if size else task.min_replicas) + 1)
        cost = cost_for(job, self._state.settings.config.restart_cost_ms)
        return bidder._replace(options=options_for((one, several), sizes, bidder.current, cost))

    def _free_nodes(self, team: Team, kind: Kind, replicas: int) -> Iterator[Node]:
        """Of a large pool, only enough of the fullest nodes and enough of the emptiest."""
        index, shape = team.seat.pool.soon_index(), kind[0].shapes[0]
        for emptiest in (False, True):
            wanted = 2 * replicas
            for node in index.fitting(shape, spread=emptiest):
                if wanted <= 0:
                    break
                if node not in self._reserved and _suits(node, kind):
                    wanted -= shape.times_in(node.free + node.stopping, wanted)
                    yield node

    def _spanned(self, team: Team, nodes: list[Node]) -> dict[int, bool]:
        """By elastic jobs outside the team, running or about to."""
        held: set[Node] = set()
        for job in team.seat.pool.holds:
            if job.template.elastic and job.notes.hold and len(own := {n for _, n in job.notes.hold.spots}) > 1:
                held |= own
        members = set(team.running)
        return {
            at: False
            for at, node in enumerate(nodes)
            if node in held
            or any(not pod.stopping and pod.job not in members and self._is_spanning(pod.job) for pod in node.pods)
        }

    def _is_spanning(self, job: Job) -> bool:
        if job not in self._spans:
            self._spans[job] = job.template.elastic and len(live_nodes(job)) > 1
        return self._spans[job]


def _reach(kind: Kind) -> tuple[object, ...]:
    return kind[0].shapes[0].constraint, kind[0].spec.topology_key, kind[1]


def _suits(node: Node, kind: Kind) -> bool:
    template, domain = kind
    return node in template.shapes[0].constraint.nodes and domain in (None, node.domain(template.spec.topology_key))


def could_restart_on(job: Job, node: Node) -> bool:
    """For a node that it runs on."""
    shape, domain = job.template.shapes[0], domain_of(job)
    return (
        node.open
        and job.seat is not None
        and node.pool is job.seat.pool
        and domain[1] is not None
        and _suits(node, (job.template, domain))
        and shape.fits(node.free + node.stopping + shape.amount)
    )
