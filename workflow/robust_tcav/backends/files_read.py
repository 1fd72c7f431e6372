"""Which of the user's files a model reads while it is loaded and run, as Python's audit events tell."""

import os
import sys
import sysconfig
from collections.abc import Collection
from pathlib import Path
from types import FrameType
from typing import Any

STANDARD_LIBRARY, THIS_PACKAGE = sysconfig.get_path("stdlib"), str(Path(__file__).parents[1])
INSTALLED = {"site-packages", "dist-packages"}
# The libraries look at the machine, and keep their downloads. The weights' digest stands for those.
NOT_THE_USERS = ("/proc", "/sys", "/dev", "/etc", "~/.cache", "~/.keras")


class FileWatcher:
    """It watches until its process ends, and misses a module that was imported before."""

    def __init__(self) -> None:
        self._read: dict[str, None] = {}  # in order
        self._written: set[str] = set()
        sys.addaudithook(self._note)

    def files(self, packages: Collection[str]) -> list[Path]:
        """In the order of their first use. Of installed packages, only these count."""
        written = {Path(name).resolve() for name in [*self._written]}
        files = dict.fromkeys(Path(name).resolve() for name in [*self._read])
        return [file for file in files if file not in written and file.is_file() and _counts(file, packages)]

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self._read[_absolute(arguments[0].co_filename)] = None
        elif event == "import" and arguments[1]:  # a compiled extension
            self._read[_absolute(arguments[1])] = None
        elif event == "open" and not isinstance(arguments[0], int):
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self._written.add(_absolute(arguments[0]))
            elif _is_called_by_user(sys._getframe(1)):  # noqa: SLF001
                self._read[_absolute(arguments[0])] = None


def _absolute(name: Any) -> str:
    return os.path.abspath(os.fsdecode(name))  # noqa: PTH100


def _is_called_by_user(frame: FrameType | None) -> bool:
    """Not so while a library is being imported, which it may have been already in another run."""
    while frame:
        file = frame.f_code.co_filename
        if not file.startswith(("<", STANDARD_LIBRARY, THIS_PACKAGE)) and INSTALLED.isdisjoint(Path(file).parts):
            return True
        if frame.f_code.co_name == "<module>":
            return False
        frame = frame.f_back
    return False


def _counts(file: Path, packages: Collection[str]) -> bool:
    if "__pycache__" in file.parts:
        return False
    for folder, inner in zip(file.parts, file.parts[1:], strict=False):
        if folder in INSTALLED:
            return inner.partition(".")[0] in packages
    others = (STANDARD_LIBRARY, THIS_PACKAGE, *NOT_THE_USERS)
    return not any(file.is_relative_to(Path(folder).expanduser().resolve()) for folder in others)
