"""Why a job was placed where it was."""

from fairlog.replay.explain.census import FITS, Census
from fairlog.replay.explain.explanation import Facts
from fairlog.replay.explain.rerunning import not_shown, when_served
from fairlog.replay.timeline import Timeline
from fairlog.replay.words import amounts, count, listing, places, span, when
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State


def explain_placement(timeline: Timeline, cycle: int, job_id: str, nodes: list[str]) -> tuple[Facts, list[str]]:
    """`nodes` has one for each pod, as recorded."""
    seen = when_served(timeline, cycle, job_id, lambda state, job, pool: _look(state, job, pool, nodes))
    facts, lines = seen or ({}, [not_shown(cycle)])
    return {"cycle": cycle, "nodes": nodes, **facts}, lines


def _look(state: State, job: Job, pool: Pool, names: list[str]) -> tuple[Facts, list[str]]:
    chosen = [state.nodes[name] for name in dict.fromkeys(names) if name in state.nodes]
    censuses = [Census(state, job, task, job.template.pools) for task, _ in job.template.minimum]
    fitting = list(dict.fromkeys(node for each in censuses for node in each.nodes(FITS) if node.pool is pool))
    policy, spec, reservation = state.settings.config.placement, job.template.spec, pool.reservation
    held = {node for _, node in job.notes.hold.spots} if job.notes.hold else set()
    if held and held >= set(chosen):
        lines = [f"It went to {places(names)}, where room had been held for it while other pods stopped."]
    else:
        lines = [_choice(state, job, chosen, fitting, policy)]
        if held:
            lines.append(f"That came free before the room held for it on {listing(sorted(n.name for n in held))}.")
    if spec.topology_key and chosen:
        value = chosen[0].labels.get(spec.topology_key)
        lines.append(f"Its pods share one value of {spec.topology_key}: {value}, the fullest that could hold them all.")
    if job.notes.avoid:
        lines.append(f"It avoids {listing(dict.fromkeys(job.notes.avoid))}, where it had failed, if another node fits.")
    if reservation and reservation.job is job:
        lines.append(f"It had the pool's reservation, after {span(state.now - state.blocked[job])} blocked.")
    elif reservation and (reserved := {node for _, node in reservation.spots}) & set(fitting):
        owner, start_ms = reservation.job.name or reservation.job.id, reservation.start_ms
        if reserved & set(chosen) and start_ms and spec.time_limit_ms and state.now + spec.time_limit_ms <= start_ms:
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


def _choice(state: State, job: Job, chosen: list[Node], fitting: list[Node], policy: str) -> str:
    asked = state.lanes.unpack(job.template.node_need.amount)

    def free(node: Node) -> str:
        room = state.lanes.unpack(state.lanes.clamp(node.free))
        return f"{node.name} had {amounts({name: room.get(name, 0) for name in asked})} free"

    others = [node for node in fitting if node not in chosen]
    if not others:
        return f"No other node had room for it: {listing(map(free, chosen), 2)}."
    spread = policy == "spread"
    rival = min(others, key=lambda node: (-node.free if spread else node.free, node.number))
    tie = " Ties go to the node that joined first." * any(rival.free == node.free for node in chosen)
    return (
        f"Of the {count(len(fitting), 'node')} with room, {policy} takes the {'emptiest' if spread else 'fullest'}: "
        f"{listing(map(free, chosen), 2)}. Next came {free(rival).replace(' had ', ', with ', 1)}.{tie}"
    )
