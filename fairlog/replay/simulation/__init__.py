"""The real scheduler and a real log in virtual time, with a simulated executor."""
