"""How a run learns that its Slurm jobs have ended.

Snakemake's plugin asks sacct wherever that program exists, even if the cluster keeps no accounts. squeue always
answers, but forgets a job MinJobAge seconds after its end. A job that neither reports is waited for without end.
"""

import re
import subprocess
from collections.abc import Callable

LONGEST_PAUSE = 200  # seconds: the plugin's checks slow down to one in 180


def status_command(warn: Callable[[str], object]) -> str:
    if _answer("sacct", "--allocations", "--noheader", "--clusters", "all", "--name", "robust-tcav") is not None:
        return "sacct"
    age = re.search(r"^MinJobAge\s*=\s*(\d+)", _answer("scontrol", "show", "config") or "", re.MULTILINE)
    if age and 0 < int(age[1]) < LONGEST_PAUSE:  # 0 is for ever
        warn(
            f"Warning: this cluster has no accounting, and forgets a job after {age[1]} s, so the run may miss that "
            "one has ended. If it waits while squeue lists none of its jobs, stop it and run the same command again."
        )
    return "squeue"


def _answer(*command: str) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None
