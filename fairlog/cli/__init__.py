"""The `fairlog` command."""
