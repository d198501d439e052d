"""Readers for records of real workloads. Each gives a `Trace`."""
