"""Why a job was placed where it was."""

from functools import partial

from fairlog.events.decisions import JobLeased
from fairlog.replay.explain.census import FITS, Census
from fairlog.replay.explain.explanation import Facts
from fairlog.replay.explain.rerunning import not_shown, when_served
from fairlog.replay.timeline import Timeline
from fairlog.replay.words import amounts, count, listing, places, sentence, span, when
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State


def explain_placement(timeline: Timeline, cycle: int, lease: JobLeased) -> tuple[Facts, list[str]]:
    seen = when_served(timeline, cycle, lease.job_id, partial(_look, lease=lease))
    facts, lines = seen or ({}, [not_shown(cycle)])
    return {"cycle": cycle, "nodes": [pod[-1] for pod in lease.pods], **facts}, lines


def _look(state: State, job: Job, pool: Pool, lease: JobLeased) -> tuple[Facts, list[str]]:
    names = [pod[-1] for pod in lease.pods]
    chosen = [state.nodes[name] for name in dict.fromkeys(names)]
    censuses = [Census(state, job, task, job.template.pools) for task, _ in job.template.minimum]
    fitting = list(dict.fromkeys(node for each in censuses for node in each.nodes(FITS) if node.pool is pool))
    policy, spec, reservation = state.settings.config.placement, job.template.spec, pool.reservation
    held = {node for _, node in job.notes.hold.spots} if job.notes.hold else set()
    if held and held >= set(chosen):
        lines = [f"It went to {places(names)}, where room had been held for it while other pods stopped."]
    else:
        own = [dict.fromkeys(state.nodes[node] for _, task, _, node in lease.pods if task == c.task) for c in censuses]
        lines = [_choice(state, job, census, list(nodes)) for census, nodes in zip(censuses, own, strict=True) if nodes]
        if held:
            lines.append(f"That came free before the room held for it on {listing(sorted(n.name for n in held))}.")
    if job.template.shapes[0].fraction and chosen:
        lines.append("It has a fraction of one GPU, which other fractions may share; `leases.device` says which do.")
    if spec.topology_key and chosen:
        value = chosen[0].labels.get(spec.topology_key)
        lines.append(f"Its pods share one value of {spec.topology_key}: {value}, the fullest that had room for all.")
    if job.notes.avoid:
        lines.append(f"It avoids {listing(dict.fromkeys(job.notes.avoid))}, where it had failed, if another node fits.")
    if reservation and reservation.job is job:
        lines.append(f"It had the pool's reservation, after {span(state.now - state.blocked[job])} blocked.")
    elif reservation and (reserved := {node for _, node in reservation.spots}) & set(fitting):
        owner, start_ms = reservation.job.name or reservation.job.id, reservation.start_ms
        limit_ms = 0 if job.template.shapes[0].fraction else spec.time_limit_ms
        if reserved & set(chosen) and start_ms and limit_ms and state.now + limit_ms <= start_ms:
            lines.append(f"It was backfilled: its time_limit ends before {owner}'s reserved start, {when(start_ms)}.")
        else:
            lines.append(f"Room on {listing(sorted(node.name for node in reserved))} was reserved for {owner}.")
    if len(job.template.pools or ()) > 1:
        lines.append(f"It could run in pools {listing(job.template.pools or ())}; {pool.name} was the first with room.")
    if len(fitting) < len(state.nodes):
        lines += [
            f"The {count(len(state.nodes), 'node')} then:",
            *(f"  {x}" for each in censuses for x in each.lines()),
        ]
    facts = {"pool": pool.name, "policy": policy, "held": bool(held), "candidates": len(fitting)}
    return facts | {"ruled_out": [fact for each in censuses for fact in each.facts() if fact["reason"] != FITS]}, lines


def _choice(state: State, job: Job, census: Census, chosen: list[Node]) -> str:
    """Compares the nodes that a task got with the best that it did not."""
    lanes, key, reservation = state.lanes, job.template.spec.topology_key, chosen[0].pool.reservation
    barred = {node for _, node in reservation.spots} if reservation and reservation.job is not job else set()
    is_confined = bool(key) or job.template.group.pods > 1
    others = [
        node
        for node in census.nodes(FITS)
        if node.pool is chosen[0].pool and (not is_confined or node.domain(key) == chosen[0].domain(key))
        if node not in chosen and node not in barred and node.name not in job.notes.avoid
    ]
    policy = state.settings.config.placement
    if others and state.mix and policy != "spread" and job.template.group.is_plain and not (barred or job.notes.avoid):
        return (
            f"{len(others) + 1:,} nodes had room. Jobs share GPUs here, so it went to {chosen[0].name}, where it took "
            f"least of the room that the {count(len(state.mix), 'kind')} of GPU pod seen could use."
        )

    def merit(node: Node) -> tuple[int, ...]:
        """Lower is better."""
        return (-node.free,) if policy == "spread" else (node.free, node.number)

    rival = min(others, key=merit, default=None)
    # Nodes are compared by GPUs before CPUs before memory, whether or not the pod asks for them.
    decisive = list(lanes.unpack(rival.free - chosen[0].free))[-1:] if rival else []
    shown = [*lanes.unpack(census.shape.amount), *decisive]

    def free(node: Node) -> str:
        room = lanes.unpack(lanes.clamp(node.free))
        return f"{amounts({name: room.get(name, 0) for name in shown})} free"

    name = job.template.spec.tasks[census.task].name
    task, had = f"For task {name}, " * bool(name), listing((f"{node.name} had {free(node)}" for node in chosen), 2)
    if not rival:
        return sentence(f"{task}no other node was open to it: {had}")
    choice = f"{task}{len(others) + len(chosen):,} nodes had room"
    best = "emptiest" if policy == "spread" else "fullest"
    if all(merit(node) > merit(rival) for node in chosen):
        other = f"Before any of its pods was placed, that was {rival.name}, with {free(rival)}"
        return sentence(f"{choice}, and it did not get the one that {policy} prefers: {had}. {other}")
    tie = ". Ties go to the node that joined first" * (policy != "spread" and rival.free == chosen[-1].free)
    return sentence(f"{choice}, and {policy} takes the {best}: {had}. Next came {rival.name}, with {free(rival)}{tie}")
