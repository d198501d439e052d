"""resize: sets the replicas and nodes of elastic jobs from their speedup curves. `run.py` is the way in."""
