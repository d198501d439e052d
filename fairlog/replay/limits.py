"""How large a scenario or a simulation may be."""

MAX_JOBS = 10_000_000
MAX_NODES = 1_000_000
