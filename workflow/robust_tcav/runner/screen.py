"""Showing a run's progress, on a terminal or in a log."""

import time
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from robust_tcav.core.messages import ONGOING

SILENCE = 120  # seconds, after which a log gets a line of ongoing work


class Screen:
    """On a terminal, ongoing work has one line that is written over."""

    def __init__(self, stream: TextIO) -> None:
        self._console = Console(file=stream, force_terminal=stream.isatty(), force_jupyter=False)
        self._line = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._silent_until = 0.0

    def show(self, text: str) -> None:
        is_ongoing = text.endswith(ONGOING)
        if is_ongoing and self._console.is_interactive:
            self._line.start()
            self._line.update(Text(text, no_wrap=True, overflow="ellipsis"), refresh=True)
        elif not is_ongoing or time.monotonic() > self._silent_until:
            self.close()
            self._console.out(text, highlight=False)
            self._silent_until = time.monotonic() + SILENCE

    def close(self) -> None:
        self._line.stop()
