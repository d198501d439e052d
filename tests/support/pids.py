import psutil

from tests.support.tools import eventually


def pid_in(file):
    """Once a shell has written it."""
    return int(eventually(lambda: file.exists() and file.read_text().strip()))


def runs(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
