"""The log as tables, for SQL."""
