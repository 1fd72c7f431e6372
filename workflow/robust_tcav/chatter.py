"""Keeping the libraries' own output in a log."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robust_tcav.messages import progress


@contextmanager
def logged_to(log: Path, prefix: str = "") -> Iterator[None]:
    """Only `progress` reaches the user meanwhile. TensorFlow writes to the file descriptors themselves."""
    log.parent.mkdir(parents=True, exist_ok=True)
    streams = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
    with log.open("w") as file, open(streams[sys.stderr], "w", errors="backslashreplace", closefd=False) as terminal:
        for stream in streams:
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())
        for stream, layout in ((terminal, f"{prefix}%(message)s"), (sys.stderr, "%(asctime)s %(message)s")):
            handler = logging.StreamHandler(stream)
            handler.setFormatter(logging.Formatter(layout))
            progress.addHandler(handler)
        progress.setLevel(logging.INFO)
        progress.propagate = False
        try:
            yield
        finally:
            progress.handlers.clear()
            for stream, original in streams.items():
                stream.flush()
                os.dup2(original, stream.fileno())
    for original in streams.values():
        os.close(original)
