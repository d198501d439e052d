"""`fairlog.History` for an http(s):// address. What reads a span of the log itself is refused."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from fairlog.events.address import Address, open_log, resolve
from fairlog.events.log import Log
from fairlog.ingester.files import read_text
from fairlog.ingester.http import Server
from fairlog.projections.moments import to_ms
from fairlog.replay.explain.explanation import Explanation
from fairlog.replay.history import History
from fairlog.replay.timeline import Moment, Time

if TYPE_CHECKING:
    import pyarrow

    from fairlog.projections.query import Parameters
    from fairlog.replay.show import Scene
    from fairlog.replay.whatif.change import Source
    from fairlog.replay.whatif.cycle import CycleWhatIf

MOST_ROWS = 10_000  # of each list in `show`


class RemoteHistory(History):
    def __init__(self, log: Address = None, *, token: str | None = None) -> None:
        self.server = Server(resolve(log), token)

    @property
    def log(self) -> Log:  # type: ignore[override]
        """Raises BadInput, which says that this needs the log itself."""
        return open_log(self.server.address)

    def locate(self, cycle: int | None = None, at: Time | None = None) -> Moment:
        found = self.server.get("history", cycle=cycle, at="now" if cycle is None and at is None else at)
        return Moment(found["cycle"], to_ms(datetime.fromisoformat(found["time"])))

    def last_cycle(self) -> int:
        return int(self.server.get("history")["cycle"])

    def sql(
        self, query: str, parameters: Parameters = None, *, cycle: int | None = None, at: Time | None = None
    ) -> pyarrow.Table:
        return self.server.sql(query, parameters, cycle=cycle, at=at)

    def audit(self, name: str, /, **parameters: Any) -> pyarrow.Table:
        from fairlog.projections.audits import checked_audit

        checked_audit(name, parameters)
        if isinstance(rates := parameters.get("rates"), Mapping):
            parameters["rates"] = ",".join(f"{model}={rate}" for model, rate in rates.items())
        return self.server.table("audits", name, **parameters)

    def explain(
        self, job: str, cycle: int | None = None, at: Time | None = None, *, versus: str | None = None
    ) -> Explanation:
        return Explanation(**_timed(self.server.get("jobs", job, "explanation", cycle=cycle, at=at, versus=versus)))

    def show(self, cycle: int | None = None, at: Time | None = None, *, limit: int | None = None) -> Scene:
        from fairlog.replay.show import Scene

        limit = MOST_ROWS if limit is None else limit
        return Scene(**_timed(self.server.get("decisions", cycle=cycle, at=at, limit=limit)))

    def whatif(
        self, config: Source = None, cycle: int | None = None, at: Time | None = None, **nodes: Any
    ) -> CycleWhatIf:
        from fairlog.replay.whatif.cycle import CycleWhatIf, Difference

        change = config or {} if config is None or isinstance(config, Mapping) else read_text(config)[1]
        if isinstance(nodes.get("remove_nodes"), str):
            nodes["remove_nodes"] = [nodes["remove_nodes"]]
        found = _timed(self.server.post("whatif", body={"change": change, **nodes}, cycle=cycle, at=at, limit=2**31))
        found["differences"] = [Difference(**each) for each in found["differences"]]
        return CycleWhatIf._make(found[key] for key in CycleWhatIf._fields)

    def close(self) -> None:
        self.server.close()


def _timed(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"time": datetime.fromisoformat(record["time"])}
