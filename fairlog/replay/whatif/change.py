"""What a what-if changes: settings, queues and nodes. Whatever it leaves out keeps its recorded value."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from fairlog.errors import BadInput
from fairlog.events.catalog import Row, typed
from fairlog.events.inputs import Configured, NodeRemoved, NodeReported
from fairlog.events.requests import ConfigFile, Fault
from fairlog.events.settings import Settings
from fairlog.ingester.files import Document, File
from fairlog.ingester.submission import convert_config, one_change
from fairlog.replay.limits import MAX_NODES
from fairlog.replay.scenario.format import NodeStep
from fairlog.replay.settings import setting_changes
from fairlog.replay.simulation.node_groups import numbered
from fairlog.replay.words import amounts, count, listing

Source = File | Mapping[str, Any] | None
Nodes = Mapping[str, NodeReported]


class ChangeFile(ConfigFile):
    nodes: Annotated[tuple[NodeStep, ...], Field(max_length=MAX_NODES, fail_fast=True)] = ()


class Change:
    """Read first, so that a bad file fails at once, and then fitted to the history with `resolve`."""

    def __init__(
        self, source: Source = None, add_nodes: int = 0, like: str | None = None, remove_nodes: Sequence[str] = ()
    ) -> None:
        self._document, self._notes = _document(source)
        self._file = self._document.parse(ChangeFile)
        if not 0 <= add_nodes + sum(group.count or 1 for group in self._file.nodes) <= MAX_NODES or add_nodes < 0:
            raise BadInput(f"a what-if may add or change from 0 to {MAX_NODES:,} nodes")
        if like is not None and not add_nodes:
            raise BadInput("--like: say how many with --add-nodes")
        self._add_nodes, self._like = add_nodes, like
        self.settings = self._file.to_event()
        self._added: list[NodeReported] = []
        self._changed: dict[str, dict[str, Any]] = {}
        self._removed = dict.fromkeys([remove_nodes] if isinstance(remove_nodes, str) else remove_nodes)

    def resolve(self, settings: Settings, nodes: Nodes, superseded: Mapping[int, Settings] | None = None) -> list[str]:
        """Checks it against the recorded settings and nodes, and says what it changes.

        `superseded` has a span's earlier settings, oldest first, by the cycle that replaced them.
        """
        try:
            self._file.check_against(settings)
            self._read_nodes(nodes)
        except Fault as fault:
            raise self._document.bad_input(fault) from None
        for flag, name in [("--remove-node", name) for name in self._removed] + [("--like", self._like)]:
            if name is not None and name not in nodes:
                raise BadInput(f"{flag}: {_no_such_node(name, nodes)}")
        if self._add_nodes:
            model = nodes[self._like] if self._like else _commonest(nodes)
            names = numbered("whatif", self._add_nodes)
            self._added += [model._replace(name=name, executor="", cordoned=False) for name in names]
        changes = self._setting_changes(settings, superseded or {})
        shapes = Counter(node.resources for node in self._added)
        return [
            *(f"{each['name']}: {each['before'] or 'none'} -> {each['after'] or 'none'}" for each in changes),
            *(f"{count(number, 'more node')} of {amounts(shape)}" for shape, number in shapes.items()),
            *([f"changes to node {listing(self._changed)}"] if self._changed else []),
            *([f"without node {listing(self._removed)}"] if self._removed else []),
            *(f"note: {note}" for note in self._notes),
        ]

    def refuse(self, reason: str) -> BadInput:
        return self._document.bad_input(Fault(f"the scheduler would refuse this: {reason}"))

    @property
    def configured(self) -> list[Row]:
        return [self.settings] if self.settings.config or self.settings.queues else []

    def node_events(self, present: Nodes) -> list[Row]:
        changed = [present[name]._replace(**keys) for name, keys in self._changed.items() if name in present]
        return [*self._added, *changed, *(NodeRemoved(name) for name in self._removed if name in present)]

    def over_settings(self, row: Row) -> Row:
        """A recorded change of settings, with this one on top so that it stays in force. Any other input as it is."""
        if not isinstance(event := typed(row), Configured) or not self.configured:
            return row
        config, classes = event.config | self.settings.config, dict(event.config.get("priority_classes", {}))
        for name, keys in self.settings.config.get("priority_classes", {}).items():
            classes[name] = (classes.get(name) or {}) | keys
        return Configured(config | {"priority_classes": classes}, (*event.queues, *self.settings.queues))

    def over_node(self, report: NodeReported) -> Row:
        if report.name in self._removed:
            return NodeRemoved(report.name)
        return report._replace(**self._changed.get(report.name, {}))

    def _setting_changes(self, last: Settings, superseded: Mapping[int, Settings]) -> list[dict[str, str]]:
        """Each key is shown against the latest recorded value that differs."""
        change = self.settings.config, self.settings.queues
        found = {each["name"]: each for each in setting_changes(last, last.changed(*change))}
        for cycle, old in reversed(list(superseded.items())):
            try:
                new = old.changed(*change)
            except BadInput as error:  # the simulation would lose the recorded change along with this one
                reason = f"the scheduler would refuse this before cycle {cycle}: {error}; try --from {cycle}"
                raise self._document.bad_input(Fault(reason)) from None
            found = {each["name"]: each for each in setting_changes(old, new) if each["before"] != "absent"} | found
        return list(found.values())

    def _read_nodes(self, nodes: Nodes) -> None:
        for place, group in enumerate(self._file.nodes):
            given = group.model_fields_set - {"name", "count", "removed", "executor"}
            for name in numbered(group.name, group.count):
                if name in nodes and group.removed:
                    self._removed[name] = None
                elif name in nodes:
                    self._changed[name] = {key: getattr(group, key) for key in given}
                elif group.removed:
                    raise Fault(_no_such_node(name, nodes), "nodes", place, "name")
                elif "resources" not in given:
                    raise Fault(f"a new node needs resources, and {_no_such_node(name, nodes)}", "nodes", place)
                else:
                    self._added.append(group.to_event()._replace(name=name, executor=""))


def _document(source: Source) -> tuple[Document, list[str]]:
    """As `apply` would read it, with the notes on a peer's file."""
    conversion = convert_config({} if source is None else source)
    requests = conversion.requests
    return requests[0].document if len(requests) == 1 else one_change(conversion), list(map(str, conversion.notes))


def _no_such_node(name: str, nodes: Nodes) -> str:
    return f"there was no node named {name}; there were {listing(sorted(nodes), 8) or 'none'}"


def _commonest(nodes: Nodes) -> NodeReported:
    if not nodes:
        raise BadInput("--add-nodes: there was no node to copy; describe new ones under `nodes:` in the --config file")
    kinds = Counter((node.pool, node.resources) for node in nodes.values())
    return max(nodes.values(), key=lambda node: kinds[node.pool, node.resources])
