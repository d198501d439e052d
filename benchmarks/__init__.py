"""Timings. `python -m benchmarks --help` starts here; docs/performance.md has the method and the figures."""
