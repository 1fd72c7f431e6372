"""One run at a time in a working directory, and in a data folder.

Snakemake's own lock is a file that outlives a killed run. The system releases these with the process.
"""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from robust_tcav.pipeline import paths


def lock_folders(say: Callable[[str], object]) -> ExitStack:
    """Wait for both. They are held until the result is closed, or the process ends."""
    with ExitStack() as held:
        # Always in this order, so that two runs never wait for each other.
        for folder, file in ((Path.cwd(), Path(".snakemake/robust-tcav.lock")), (paths.data(), paths.data() / ".lock")):
            lock = FileLock(file, poll_interval=0.2)
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                say(f"waiting for another run that is using {folder}")
                held.enter_context(lock)
        return held.pop_all()
