"""Every node, sorted by why one pod of a job can or cannot go there."""

from typing import NamedTuple

from fairlog.events.specs import CPU, GPU, RUNS_IMAGES
from fairlog.replay.explain.explanation import Facts
from fairlog.replay.words import amounts, listing, noun
from fairlog.scheduler.model.jobs import Job
from fairlog.scheduler.model.nodes import Node
from fairlog.scheduler.state import State

FITS = "fits"
EXAMPLES = 10


class Ruling(NamedTuple):
    reason: str  # an `objection`, topology, too_small, cordoned, silent, other_pool, held, full or fits
    text: str


class Census:
    def __init__(self, state: State, job: Job, task: int, pools: tuple[str, ...] | None = None) -> None:
        """Nodes outside `pools` are ruled out, if any are given."""
        self._state, self._spec, self._pools = state, job.template.spec, pools
        self.task, self.shape = task, job.template.shapes[task]
        self._own_hold = [node for _, node in job.notes.hold.spots] if job.notes.hold else []
        self.rulings: dict[Ruling, list[Node]] = {}
        for node in state.nodes.values():
            self.rulings.setdefault(self._rule(node), []).append(node)

    def nodes(self, *reasons: str) -> list[Node]:
        return [node for ruling, nodes in self.rulings.items() if ruling.reason in reasons for node in nodes]

    def suitable(self) -> list[Node]:
        """Those that would do if their pods were gone."""
        return self.nodes(FITS, "full", "held")

    def lines(self) -> list[str]:
        name = self._spec.tasks[self.task].name
        asked = amounts(self._state.lanes.unpack(self.shape.amount))
        heading = [f"For task {name or self.task}, whose pods ask for {asked}:"] if len(self._spec.tasks) > 1 else []
        width = len(f"{len(self._state.nodes):,}")
        return heading + [
            f"{len(nodes):>{width},} {ruling.text}: {listing((node.name for node in nodes), 3)}"
            for ruling, nodes in self._largest_first()
        ]

    def facts(self) -> list[Facts]:
        return [
            {"task": self.task, **ruling._asdict(), "count": len(nodes), "nodes": [n.name for n in nodes[:EXAMPLES]]}
            for ruling, nodes in self._largest_first()
        ]

    def _largest_first(self) -> list[tuple[Ruling, list[Node]]]:
        return sorted(self.rulings.items(), key=lambda each: (each[0].reason == FITS, -len(each[1])))

    def _rule(self, node: Node) -> Ruling:
        shape, key = self.shape, self._spec.topology_key
        if node not in shape.constraint.nodes:
            return self._objection(node)
        if key and key not in node.labels:
            return Ruling("topology", f"without the label {key}, its topology_key")
        if not shape.fits(node.allocatable):
            return Ruling("too_small", f"with {self._lacking(node.allocatable)} even if empty")
        if not node.uncordoned:
            return Ruling("cordoned", "cordoned")
        if not node.open:
            return Ruling("silent", "with a silent executor")
        if self._pools and node.pool.name not in self._pools:
            return Ruling("other_pool", f"in pool {node.pool.name}, which cannot take the whole job")
        if shape.fits(self._room(node)) or node in self._own_hold:
            return Ruling(FITS, "with room for a pod")
        if shape.fits(self._room(node) + node.held + node.held_for_foreign()):
            return Ruling("held", f"with room that is held for {'another job' if node.held else 'a foreign pod'}")
        if shape.fraction and shape.joining.fits(node.free):
            return Ruling("full", "with too little left of any one GPU")
        return Ruling("full", f"with {self._lacking(self._room(node))} free")

    def _room(self, node: Node) -> int:
        return node.pool.room.room_for(self.shape, node) if self.shape.fraction else node.free

    def _objection(self, node: Node) -> Ruling:
        constraint = self.shape.constraint
        reason = constraint.objection(node)
        if reason == "selector":
            key, value = next(pair for pair in constraint.selector if node.labels.get(pair[0]) != pair[1])
            if (key, value) == RUNS_IMAGES:
                return Ruling("image", "unable to run its image")
            return Ruling(reason, f"without the label {key}={value}, which its node_selector asks for")
        if reason == "image":
            return Ruling(reason, "only for jobs with an image")
        if reason == "taint":
            taints = listing(f"{key}={value}" if value else key for key, value, _ in node.report.taints)
            return Ruling(reason, f"with a taint that it does not tolerate (they have {taints})")
        return Ruling(reason, "outside its affinity")

    def _lacking(self, room: int) -> str:
        resource, _ = self._state.lanes.lack(room, self.shape.amount, self.shape.asked)
        return f"too {'few' if resource in (CPU, GPU) else 'little'} {noun(resource)}"
