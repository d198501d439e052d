"""Executors turn leases into processes and report back as events."""
