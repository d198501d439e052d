"""AdaptDL's hints, and the speedup curves that its goodput model makes of them.

This runs where a request is read. Only the whole thousandths that it yields are stored and reach a decision.
"""

from math import ceil
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from fairlog.events.requests.base import Fault, Request

MAX_REPLICAS = 1024  # of a curve made from hints
MAX_THOUSANDTHS = 10**9
BATCH_SIZES = 50  # tried for each number of replicas, in geometric steps
TINY = 1e-8

Size = Annotated[int, Field(ge=1, le=10**12)]
Real = Annotated[float, Field(ge=0, le=1e30, allow_inf_nan=False)]


class Curves(NamedTuple):
    """Thousandths, at 1, 2, 3... replicas."""

    speedup: tuple[int, ...]
    speedup_multi_node: tuple[int, ...]


class Timing(Request):
    """Seconds for a step: to compute (c), and to exchange gradients between nodes (n) or inside one (r)."""

    alpha_c: Real
    beta_c: Real
    alpha_n: Real
    beta_n: Real
    alpha_r: Real
    beta_r: Real
    gamma: Annotated[float, Field(ge=1, le=10)]

    def step_s(self, replicas: int, spans: bool, samples: int, passes: int) -> float:
        compute = max(TINY, self.alpha_c + self.beta_c * samples)
        alpha, beta = (self.alpha_n, self.beta_n) if spans else (self.alpha_r, self.beta_r)
        network = alpha + beta * (replicas - 2) if replicas > 1 else 0.0
        longer, shorter = max(compute, network), min(compute, network)
        overlapped: float = longer * (1 + (shorter / longer) ** self.gamma) ** (1 / self.gamma)
        return (passes - 1) * compute + overlapped


class Gradients(Request):
    norm: Real
    var: Real


class Hints(Request):
    initBatchSize: Size
    maxBatchSize: Size | None = None
    localBszBounds: tuple[Size | None, Size | None] = (None, None)
    maxProfiledReplicas: Annotated[int, Field(ge=0)] = 0
    gradientAccumulation: bool = False
    gradParams: Gradients | None = None
    perfParams: Timing | None = None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        """As AdaptDL's own supervisor does, it drops the keys that it has no use for."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if key in cls.known_keys and value is not None}

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.maxBatchSize and self.maxBatchSize < self.initBatchSize:
            raise Fault("this is below initBatchSize", "maxBatchSize")
        return self

    def curves(self) -> Curves:
        """They end at twice the most replicas that the job has measured, so it grows no faster than it learns."""
        fill = (self.maxBatchSize or self.initBatchSize) // (self.localBszBounds[0] or 1)
        sizes = range(1, max(1, min(2 * self.maxProfiledReplicas, fill, MAX_REPLICAS)) + 1)
        if not (timing := self.perfParams):
            return Curves(tuple(1000 * replicas for replicas in sizes), ())
        alone = self._goodput(timing, 1, False)
        one, several = (
            tuple(max(1, min(round(1000 * self._goodput(timing, n, spans) / alone), MAX_THOUSANDTHS)) for n in sizes)
            for spans in (False, True)
        )
        return Curves(one, several)

    def _goodput(self, timing: Timing, replicas: int, spans: bool) -> float:
        """Samples a second, discounted for what a larger batch wastes, at the best batch size."""
        first, largest = self.initBatchSize, self.maxBatchSize or self.initBatchSize
        fewest, most = self.localBszBounds[0] or 1, self.localBszBounds[1] or largest
        smallest, best = max(first, replicas * fewest), 0.0
        norm, variance = (self.gradParams.norm, max(self.gradParams.var, TINY**2)) if self.gradParams else (0.0, 1.0)
        for step in range(BATCH_SIZES):
            each, passes = smallest * (largest / smallest) ** (step / (BATCH_SIZES - 1)) / replicas, 1
            if self.gradientAccumulation:
                passes = max(ceil(each / most - TINY), 2 if replicas == 1 and each > first + TINY else 1)
            elif replicas == 1:
                each = first
            samples = min(max(ceil(each / passes - TINY), fewest), most)
            batch = replicas * samples * passes
            efficiency = (variance + norm) / (variance + norm * batch / first)
            best = max(best, efficiency * batch / timing.step_s(replicas, spans, samples, passes))
        return best
