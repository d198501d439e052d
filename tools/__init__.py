"""Programs for working on fairlog. They are not installed with it."""
