"""Turns the transitions that `apply` makes into rows of the stored tables."""
