"""Each queue's use, demand and fair share, and each pool's capacity, whenever they change."""

from functools import lru_cache

from fairlog.projections.recording.readable import amount_columns
from fairlog.projections.recording.rows import Rows
from fairlog.scheduler.actions.fair_share import FairShares
from fairlog.scheduler.model.pools import Pool
from fairlog.scheduler.state import State

TIDY_CYCLES = 128  # how often namespaces without jobs are dropped, since each costs time in every cycle
DIVISIONS_REMEMBERED = 64
# Use, demand, fair share, capacity, guarantee and weight. A queue without jobs has none.
Standing = tuple[int, int, float, int, int, float]


class Shares:
    """What it remembers follows from the state alone, so a projector that resumes writes the same rows."""

    def __init__(self, state: State, rows: Rows) -> None:
        self._state, self._shares, self._usage = state, rows.new["shares"], rows.new["pool_usage"]
        self._columns = lru_cache(maxsize=8192)(lambda vector: amount_columns(state.lanes.unpack(vector)))
        self._divisions: dict[tuple[object, ...], list[float]] = {}
        self._standings = {name: self._measure(pool) for name, pool in state.pools.items()}
        self._totals = {name: _totals(pool) for name, pool in state.pools.items()}

    def record(self) -> None:
        state, columns = self._state, self._columns
        for name, pool in state.pools.items():
            if state.cycle % TIDY_CYCLES == 0:
                pool.forget_idle_seats()
            old, new = self._standings.get(name, {}), self._measure(pool)
            self._standings[name] = new
            for queue, standing in new.items():
                if old.pop(queue, None) != standing:
                    self._write(name, queue, pool.queues[queue].level() * standing[5], standing)
            for queue, standing in old.items():  # whose last job has left
                self._write(name, queue, 0.0, (0, 0, 0.0, *standing[3:]))
            if (totals := _totals(pool)) != self._totals.get(name, (0, 0)):
                self._totals[name] = totals
                self._usage.append((state.cycle, state.now, name, *columns(totals[0]), *columns(totals[1])))

    def _measure(self, pool: Pool) -> dict[str, Standing]:
        pool.rescale()
        shares, capacity = FairShares(self._state, pool), pool.capacity
        busy = [each for each in pool.queues.values() if each.demand or each.use]
        # Dividing is slow, and demands often return to what they were. New settings bring new accounts.
        inputs = (capacity, *busy, *[each.demand for each in busy])
        if (fair := self._divisions.get(inputs)) is None:
            if len(self._divisions) >= DIVISIONS_REMEMBERED:
                self._divisions.clear()
            fair = self._divisions[inputs] = [shares.of(each) for each in busy]
        return {
            each.name: (each.use, each.demand, fair[place], capacity, each.guarantee, each.weight / each.divisor)
            for place, each in enumerate(busy)
        }

    def _write(self, pool: str, queue: str, share: float, standing: Standing) -> None:
        state, columns, lanes = self._state, self._columns, self._state.lanes
        use, demand, fair, _, guarantee, weight = standing
        short = bool(guarantee and lanes.clamp(lanes.least(guarantee, demand) - use))
        head = (state.cycle, state.now, pool, queue, share, fair, weight, short)
        self._shares.append(head + columns(use) + columns(demand) + columns(guarantee))


def _totals(pool: Pool) -> tuple[int, int]:
    return pool.node_capacity, sum([each.use for each in pool.root.children.values()])
