"""Keeping the libraries' own output in a log."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from robust_tcav.core.messages import progress


@contextmanager
def logged_to(log: Path, prefix: str = "") -> Iterator[None]:
    """Only `progress` reaches the user meanwhile. TensorFlow writes to the file descriptors themselves."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w") as file, ExitStack() as undo:
        terminal = undo.enter_context(os.fdopen(os.dup(sys.stderr.fileno()), "w", errors="backslashreplace"))
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            undo.callback(os.close, original := os.dup(stream.fileno()))
            undo.callback(os.dup2, original, stream.fileno())
            undo.callback(stream.flush)
            os.dup2(file.fileno(), stream.fileno())
        undo.callback(progress.handlers.clear)
        for stream, layout in ((terminal, f"{prefix}%(message)s"), (sys.stderr, "%(asctime)s %(message)s")):
            handler = logging.StreamHandler(stream)
            handler.setFormatter(logging.Formatter(layout))
            progress.addHandler(handler)
        progress.setLevel(logging.INFO)
        progress.propagate = False
        yield
