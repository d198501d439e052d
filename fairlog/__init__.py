"""fairlog: a batch and GPU scheduler on an event log."""
