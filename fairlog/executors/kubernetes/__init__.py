"""Offers the nodes of one Kubernetes cluster, and runs the leases on them as pods."""
