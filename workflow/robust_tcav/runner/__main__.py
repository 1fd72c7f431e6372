"""Run one job: python -m robust_tcav.runner TASK LOG OUTPUT...

The stage is given the first output; its task names any others.
"""

import sys

from robust_tcav.runner.fork_server.client import run_in_fork_server

if (status := run_in_fork_server(sys.argv[1:])) is None:
    from pathlib import Path

    from robust_tcav.runner.job import run_job

    status = run_job(*map(Path, sys.argv[1:]))
sys.exit(status)
