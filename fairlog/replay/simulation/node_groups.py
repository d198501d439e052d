"""Like nodes, as a scenario or a node file lists them."""

from typing import Annotated, Self

from pydantic import Field

from fairlog.events.requests import NodeRequest
from fairlog.events.requests.fields import NOT_BOOL
from fairlog.replay.limits import MAX_NODES


def numbered(name: str, count: int | None) -> list[str]:
    return [name] if count is None else [f"{name}-{index}" for index in range(count)]


class NodeGroup(NodeRequest):
    count: Annotated[int, Field(ge=0, le=MAX_NODES), NOT_BOOL] | None = None

    def nodes(self) -> list[Self]:
        return [self.model_copy(update={"name": name}) for name in numbered(self.name, self.count)]
