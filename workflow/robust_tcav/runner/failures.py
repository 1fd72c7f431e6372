"""Why a run stopped, where no job of this machine said so itself."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from robust_tcav.core.messages import DISK_FULL, says_disk_full

LOG_TIME = r"[\d-]+ [\d:,]+ "
SLURM_LIMITS = {"TIMEOUT": ("time", "runtime=MINUTES"), "OUT_OF_MEMORY": ("memory", "mem_mb=MEGABYTES")}


class Event(NamedTuple):
    """A job's start, or an error, from our logger plugin."""

    started: bool
    rule: str | None
    message: str
    logs: list[str] | None


def why_stopped(errors: Sequence[Event], status: int, last_lines: Sequence[str], log: Path, folder: Path) -> str:
    """`log` holds Snakemake's output, which ends with `last_lines`."""
    for error in reversed(errors):
        if "sbatch failed" in error.message:
            reason = error.message.partition("The error message was '")[2].partition("'.\n")[0]
            return (
                f"Slurm refused a job: {reason}\nGive your account and partition with --default-resources "
                "slurm_account=NAME slurm_partition=NAME, or ask for less with --cores or --set-resources."
            )
        for state, (lack, setting) in SLURM_LIMITS.items():
            if f"SLURM status is: '{state}" in error.message:
                job = f"a job of {error.rule}" if error.rule else f"a group of jobs, which {log} lists,"
                cure = f"Run again with --set-resources {error.rule or 'RULE'}:{setting}."
                return f"Slurm ended {job} for lack of {lack}. {cure}"
    if status == 2 and last_lines:  # its command line, before any logger exists
        return f"Snakemake refused the options: {last_lines[-1].partition('error: ')[2].strip()}"
    said = "".join([*(error.message for error in errors), *last_lines])
    if says_disk_full(said):
        return DISK_FULL
    # What a job says on a cluster's node reaches only its log.
    for name in (name for error in reversed(errors) for name in error.logs or ()):
        with suppress(OSError):
            text = (folder / name).read_text(encoding="utf-8", errors="replace")
            if found := re.search(rf"^{LOG_TIME}Error: (.*)", text, re.MULTILINE | re.DOTALL):
                return re.sub(rf"(?m)^{LOG_TIME}", "", found[1]).strip()
    return f"Snakemake stopped. The end of {log}:\n{''.join(last_lines[-8:]).rstrip()}"
