"""The rule that keeps a job from starting, with its numbers."""

from typing import NamedTuple

from fairlog.events.specs import GPU, WHOLE_GPU
from fairlog.replay.explain.census import Census
from fairlog.replay.narration import wait_phrase
from fairlog.replay.words import amount, amounts, count, listing, noun, places, sentence, span, when
from fairlog.scheduler.actions.agenda import Agenda
from fairlog.scheduler.actions.allocate import Round
from fairlog.scheduler.actions.backfill import reserved_floating
from fairlog.scheduler.actions.waits import Shortfalls, why_waiting
from fairlog.scheduler.apply.transitions import group_of
from fairlog.scheduler.model.devices import Use
from fairlog.scheduler.model.jobs import DEPENDENT, HELD, RETURNING, Job, Shape
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Meter, Pool
from fairlog.scheduler.state import State

CAPS = ("limit", "class_limit", "floating")
NEXT_CYCLE = "next_cycle"  # nothing is in its way


class Obstacle(NamedTuple):
    rule: str  # as `waits.rule` has it
    resource: str = ""
    shortfall: int = 0
    subject: str = ""
    pool: str = ""

    def phrase(self, state: State) -> str:
        """What follows "waits"."""
        if self.rule == NEXT_CYCLE:
            return "for its turn in the next cycle"
        short = f", short by {amount(self.resource, self.shortfall)}" if self.resource else ""
        return wait_phrase(self.rule, self.resource, self.subject, lambda job_id: name_of(state, job_id)) + short


def name_of(state: State, job_id: str) -> str:
    return (job_id in state.jobs and state.jobs[job_id].name) or job_id


def obstacles(state: State, job: Job) -> list[Obstacle]:
    """One for each pool that could take the job, and at least one. The state must be measured."""
    if own := {DEPENDENT: "dependency", HELD: "victims_stopping", RETURNING: "pods_stopping"}.get(job.phase):
        return [Obstacle(own)]
    if job.template.pools:
        return [obstacle_in(state, job, state.pools[name]) for name in job.template.pools]
    # The record has the rule. Its shortfall is the one at the time, since a new shortfall alone is no decision.
    found = Obstacle(*(job.template.reason or (NEXT_CYCLE,)))
    if found.rule == "no_node" and (pool := state.pools.get(found.subject)):
        resource, shortfall = Shortfalls(state).of(pool.emptied, group_of(state, job))
        return [Obstacle("no_node", resource, shortfall, pool.name, pool.name)]
    for pool in state.pools.values() if found.rule in CAPS else ():
        cap = cap_of(job, pool, found)
        if cap and (over := state.lanes.unpack(job.template.need.amount - cap.limit).get(found.resource, 0)) > 0:
            return [found._replace(shortfall=over, pool=pool.name)]
    return [found]


def obstacle_in(state: State, job: Job, pool: Pool) -> Obstacle:
    reason = why_waiting(Round(Agenda(state), pool, {}), group_of(state, job), Shortfalls(state))
    if not reason and job.template.reason and job.template.reason[0] == "rate_cap":
        reason = job.template.reason  # only the cycle itself knew what it had spent
    return Obstacle(*reason, pool.name) if reason else Obstacle(NEXT_CYCLE, pool=pool.name)


def cap_of(job: Job, pool: Pool, obstacle: Obstacle) -> Meter | None:
    caps = pool.seat(job.template).caps
    return next((cap for cap in caps if (cap.rule, cap.name) == (obstacle.rule, obstacle.subject)), None)


def describe(state: State, job: Job, obstacle: Obstacle) -> list[str]:
    """Sentences that give the numbers behind it."""
    rule, pool = obstacle.rule, state.pools.get(obstacle.pool)
    if rule == "dependency":
        return [_dependencies(state, job)]
    if rule in ("victims_stopping", "pods_stopping"):
        return [_stopping(state, job)]
    if rule == "queue_cordoned":
        return [f"Queue {obstacle.subject} is cordoned: it accepts jobs and starts none."]
    if rule == "rate_cap":
        config, queue = state.settings.config, obstacle.subject
        cap = config.max_leases_per_queue_per_cycle if queue else config.max_leases_per_cycle
        key = f"max_leases_per_queue_per_cycle, for queue {queue}" if queue else "max_leases_per_cycle"
        return [f"There is room, but a cycle may lease at most {count(cap, 'pod')} ({key})."]
    if rule == "reservation" and pool and pool.reservation:
        return _reservation(state, job, pool)
    if rule in CAPS and pool and (meter := cap_of(job, pool, obstacle)):
        return [_cap(state, job, obstacle, meter)]
    if rule in ("room", "no_node"):
        return _room(state, job, obstacle)
    if rule == NEXT_CYCLE:
        return ["Nothing is in its way now. The cycle had passed it or stopped early, and the next one carries on."]
    return [sentence(f"it waits {obstacle.phrase(state)}")]


def awaited(state: State, job: Job) -> list[Job]:
    return [state.jobs[job_id] for job_id, waiting in state.dependents.items() if job in waiting]


def _dependencies(state: State, job: Job) -> str:
    others = [f"{other.name or other.id} ({other.state})" for other in awaited(state, job)]
    return f"It starts only after {count(len(others), 'job')} that must succeed first: {listing(others)}."


def _stopping(state: State, job: Job) -> str:
    if hold := job.notes.hold:
        pods = [pod for node in dict.fromkeys(node for _, node in hold.spots) for pod in node.pods if pod.stopping]
        held = f"Room is held for it on {places(node.name for _, node in hold.spots)}."
        if not pods:
            return f"{held} It starts in the first cycle in which its limits and the cap on leases allow."
        owners = listing(dict.fromkeys(pod.job.name or pod.job.id for pod in pods))
        grace = span(max(pod.job.template.spec.grace_ms for pod in pods))
        return f"{held} It waits for {count(len(pods), 'pod')} of {owners} to stop there (grace period: {grace})."
    return (
        f"It is back in its queue, and can start again once it has no pod left. It has {count(len(job.pods), 'pod')} "
        f"still stopping on {places(pod.node.name for pod in job.pods.values())} "
        f"(grace period: {span(job.template.spec.grace_ms)})."
    )


def _reservation(state: State, job: Job, pool: Pool) -> list[str]:
    assert pool.reservation
    owner, spots, start_ms = pool.reservation
    limit_ms = job.template.spec.time_limit_ms
    room = f"room on {listing(dict.fromkeys(node.name for _, node in spots))}"
    if shared := state.lanes.unpack(reserved_floating(state, pool)).keys() & state.lanes.unpack(
        job.template.need.amount
    ):
        room += f", or of the pool's {listing(sorted(shared))},"
    first = (
        f"It would fit, but only in {room} that is reserved "
        f"for {owner.name or owner.id}, blocked since {when(state.blocked.get(owner, state.now))}."
    )
    if start_ms is None:
        return [first, "The jobs there have no time limits to say when that job starts, so nothing may go in between."]
    own = f"its time_limit is {span(limit_ms)}" if limit_ms else "it has no time_limit"
    return [first, f"To go in between it must end by {when(start_ms)}, in {span(start_ms - state.now)}, and {own}."]


def _cap(state: State, job: Job, obstacle: Obstacle, cap: Meter) -> str:
    resource = obstacle.resource
    limit, used, need = (
        amount(resource, state.lanes.unpack(vector).get(resource, 0))
        for vector in (cap.limit, cap.use + cap.stopping + cap.stuck, job.template.need.amount)
    )
    owner = {
        "limit": f"Queue {cap.name} has a limit of {limit}",
        "class_limit": f"Class {job.template.spec.priority_class} may use at most {limit} in queue {cap.name}",
        "floating": f"Pool {cap.name} has {limit} as a floating resource",
    }[cap.rule]
    if not job.template.pools:
        return f"{owner}, and this job alone needs {need}. It cannot start unless that changes."
    return f"{owner}, with {used} in use. This job needs {need}, which is {amount(resource, obstacle.shortfall)} over."


def _room(state: State, job: Job, obstacle: Obstacle) -> list[str]:
    if not state.nodes:
        return ["The cluster has no nodes. `fairlog up` or `fairlog run executor` adds this machine."]
    lanes, emptied, key = state.lanes, obstacle.rule == "no_node", job.template.spec.topology_key
    for task, pods in job.template.minimum:
        census = Census(state, job, task)
        shape, name = census.shape, job.template.spec.tasks[task].name
        usable = [*census.suitable(), *(node for node in census.nodes("too_small") if node.uncordoned)]
        rooms = {n: n.allocatable if emptied else lanes.clamp(n.free) for n in usable if n.pool.name == obstacle.pool}
        which = f"its task {name}" if name else "it"
        if not rooms:
            return [f"No node that takes new pods suits {which}."]
        if shape.fraction and not emptied:
            return [_no_piece(state, shape, list(rooms))]
        fitting = sum(shape.times_in(room, pods) for room in rooms.values())
        if not fitting:
            node = max(rooms, key=lambda each: (rooms[each] & (2 << shape.asked.bit_length()) - 1, -each.number))
            resource, shortfall = lanes.lack(rooms[node], shape.amount, shape.asked)
            asked = lanes.unpack(shape.amount)[resource]
            has = f"{amount(resource, asked - shortfall)}{'' if emptied else ' free'}"
            who = f"Each pod of task {name} needs" if name else "It needs" if pods == 1 else "Each pod needs"
            best = "largest" if emptied else "roomiest"
            said = [f"{who} {amount(resource, asked)} on one node. The {best} that suits it, {node.name}, has {has}."]
            total = lanes.unpack(sum(rooms.values())).get(resource, 0)
            if not emptied and total >= asked * pods:
                said.append(f"Suitable nodes have {amount(resource, total)} free in all, but not in one place.")
            elif not total:
                none = f"any {noun(resource)}{'' if emptied else ' free'}"
                said = [f"{who} {amount(resource, asked)}, and no node that suits it has {none}."]
            if resource == GPU and not emptied and any(each.devices for each in rooms):
                said.append("A GPU of which any fraction is in use is not free.")
            return said
        if fitting < pods:
            return [
                f"It starts whole or not at all, and {f'task {name} ' * bool(name)}needs {count(pods, 'pod')} of "
                f"{amounts(lanes.unpack(shape.amount))}. {'Even if empty, pool' if emptied else 'Pool'} "
                f"{obstacle.pool} has room for {fitting} of them."
            ]
    if key or (len(job.template.minimum) == 1 and state.matcher.domains("")):
        domain = f"value of {key}" if key else "cluster"
        return [f"There is room enough in all, but its pods must share one {domain}, and none has room for them all."]
    return ["There is room for each of its tasks alone, but not for all of them together."]


def _no_piece(state: State, shape: Shape, nodes: list[Node]) -> str:
    needs, rest = f"It needs {shape.fraction / WHOLE_GPU:g} of one GPU", state.lanes.unpack(shape.joining.amount)
    if not (roomy := [node for node in nodes if shape.joining.fits(node.free)]):
        return f"{needs} and {amounts(rest)} on one node, and no node that suits it has {amounts(rest)} free."
    widest = max(node.devices.widest(Use.ANY) if node.devices else 0 for node in roomy) / WHOLE_GPU
    where = f"a node with {amounts(rest)} free" if rest else "a node that suits it"
    return f"{needs}, and a fraction never spans two. The most that is left of any GPU on {where} is {widest:g}."
