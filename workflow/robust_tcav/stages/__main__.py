"""Run one job: python -m robust_tcav.stages TASK LOG OUTPUT...

The stage is given the first output; its task names any others.
"""

import sys

from robust_tcav.stages.warm.client import run_warm

if (status := run_warm(sys.argv[1:])) is None:
    from pathlib import Path

    from robust_tcav.stages.job import run_job

    status = run_job(*map(Path, sys.argv[1:]))
sys.exit(status)
