"""Ending a run on Ctrl-C or on `kill`, so that Snakemake and its jobs save what is done and do not run on."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import typer

from robust_tcav.core.messages import StudyError

REPEAT_SECONDS = 5


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    received: list[int] = []
    has_ended = threading.Event()

    def interrupt_until_ended() -> None:
        """Snakemake may not have started yet, and it can miss a signal while it starts a job."""
        _interrupt_run()
        while not has_ended.wait(REPEAT_SECONDS):
            _interrupt_run()

    def note(number: int, _: object) -> None:
        received.append(number)
        typer.echo("Stopping. The same command resumes the run.", err=True)
        if number == signal.SIGTERM:  # it may have come to this process alone
            threading.Thread(target=interrupt_until_ended, daemon=True).start()

    signal.signal(signal.SIGINT, note)
    usual = signal.signal(signal.SIGTERM, note)
    try:
        yield
    except StudyError:
        if not received:
            raise
        raise typer.Exit(128 + received[0]) from None
    finally:
        has_ended.set()
        signal.signal(signal.SIGTERM, usual)


def _interrupt_run() -> None:
    """As Ctrl-C would. The fork server is in a process group of its own, and its jobs follow their clients."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == os.getpgrp():
                process.send_signal(signal.SIGINT)
