"""Elastic training against Pollux."""
