"""What `explain` gives: sentences for people, and the same facts for programs."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

Facts = dict[str, Any]  # amounts are in cores, bytes and devices


@dataclass
class Explanation:
    job_id: str
    name: str
    state: str
    cycle: int
    time: datetime
    summary: str = ""
    sections: dict[str, list[str]] = field(default_factory=dict)  # sentences by heading
    story: list[Facts] = field(default_factory=list)
    waiting: Facts | None = None
    placement: Facts | None = None
    preemptions: list[Facts] = field(default_factory=list)
    versus: Facts | None = None

    def lines(self) -> list[str]:
        lines = [self.summary]
        for heading, sentences in self.sections.items():
            if sentences:
                lines += ["", heading, *(f"  {each}" for each in sentences)]
        return lines

    def __str__(self) -> str:
        return "\n".join(self.lines())
