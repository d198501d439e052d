"""Runs leases as processes on this machine. `executor.py` is the loop, and `pod.py` one pod's life."""
