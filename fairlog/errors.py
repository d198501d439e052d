"""Errors, sorted by who can fix them. The command line prints each as one message."""


class FairlogError(Exception):
    """A fault whose message is written for the user."""

    exit_code = 1


class BadInput(FairlogError):
    """The caller's file, flag or request is wrong, and nothing was changed."""

    exit_code = 2


class NoLog(BadInput):
    """Nothing has created a log at this address yet."""


class LogUnavailable(FairlogError):
    """The log cannot be reached or written just now."""


class LogDamaged(FairlogError):
    """The log has lost or changed part of its history, or a newer fairlog wrote it."""


class Deposed(FairlogError):
    """Another scheduler leads now, or a commit's fate is unknown. Stand again and read the log."""
