"""Volcano's jobs, flows, queues and scheduler configuration."""
