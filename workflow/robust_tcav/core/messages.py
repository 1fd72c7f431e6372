"""What the user is told: errors that they can cure, and progress."""

import difflib
import errno
import logging
import os
import re
import time
from collections.abc import Iterable, Sequence

# Marks the lines meant for the user among Snakemake's own output.
PREFIX = "robust-tcav: "
EVENT = "robust-tcav event: "  # and those of our logger plugin
PAUSE = 5  # seconds
ONGOING = " ..."
PATH_VARIABLE = r"<[a-z][a-z0-9_]*>"  # Snakemake replaces these in a file's name
DISK_FULL = (
    "The disk is full. Free some space (robust-tcav clean removes what no study uses), or put the data elsewhere with "
    "--data-dir. Then run the same command again: the work done so far is kept."
)

progress = logging.getLogger("robust_tcav.progress")


class StudyError(Exception):
    """Bad input. The message names the cause and the cure, and is shown without a traceback."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


def without_secrets(text: str) -> str:
    """An address may hold a password, or a signature in its query."""
    text = re.sub(r'(://)(?:[^\s/:@]*:(?!\d+/)[^\n?"]*|[^\n/"]*)@', r"\1***@", text)
    return re.sub(r"(://[^\n?]*\?)\S*[^\s\"',.:\]}]", r"\1***", text)


def ongoing(text: str) -> None:
    """Progress that is of no interest once the work has moved on."""
    progress.info("%s%s", text, ONGOING)


class OngoingCount:
    """For a loop that may be long. It says nothing for the first few seconds, and as long after each line."""

    def __init__(self) -> None:
        self._silent_until = time.monotonic() + PAUSE

    def show(self, text: str) -> None:
        if time.monotonic() > self._silent_until:
            ongoing(text)
            self._silent_until = time.monotonic() + PAUSE


def cause_of(error: Exception) -> str:
    """A library's error, on one line and without the colours that Keras gives it."""
    text = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())
    return f"{type(error).__name__}: {text[:400]}"


def explained(error: Exception) -> str:
    return DISK_FULL if is_disk_full(error) else str(error)


def is_disk_full(error: BaseException | None) -> bool:
    """HDF5 and the libraries that download give it only in the text of an error of their own."""
    return error is not None and (says_disk_full(str(error)) or is_disk_full(error.__cause__))


def says_disk_full(text: str) -> bool:
    return any(os.strerror(number) in text for number in (errno.ENOSPC, errno.EDQUOT))


def prefixed(message: str) -> str:
    return "\n".join(PREFIX + line for line in message.splitlines())


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, and all of them where they are few."""
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    few = len(names) <= 16
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5 if few else 0)
    offer = f"Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    choices = f"The choices are: {', '.join(names) or 'none'}." if few else ""
    return f"{offer} {choices}".strip()


def listed(names: Sequence[str], most: int = 8, last: str = "and") -> str:
    """'a', 'a and b', 'a, b and c', or the first few and a count."""
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return f" {last} ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def printable(name: str) -> str:
    """A file's name may not be UTF-8, and pandas refuses such text where it has pyarrow."""
    return name.encode(errors="backslashreplace").decode()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
