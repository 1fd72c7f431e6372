"""Showing a run's progress, on a terminal or in a log."""

import shutil
import time
from typing import TextIO

from robust_tcav.core.messages import ONGOING

SILENCE = 120  # seconds, after which a log gets a line of ongoing work
CLEAR_LINE = "\r\x1b[K"


class Screen:
    """On a terminal, ongoing work has one line that is written over."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._silent_until = stream, 0.0

    def show(self, text: str) -> None:
        is_ongoing = text.endswith(ONGOING)
        if self._stream.isatty():
            text = text[: shutil.get_terminal_size().columns - 1] if is_ongoing else f"{text}\n"
            print(CLEAR_LINE + text, end="", file=self._stream, flush=True)
        elif not is_ongoing or time.monotonic() > self._silent_until:
            print(text, file=self._stream, flush=True)
            self._silent_until = time.monotonic() + SILENCE

    def clear(self) -> None:
        print(CLEAR_LINE * self._stream.isatty(), end="", file=self._stream, flush=True)
