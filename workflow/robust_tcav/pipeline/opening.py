"""What the Snakefile does first."""

import atexit
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robust_tcav.messages import StudyError, explained, prefixed
from robust_tcav.pipeline.jobs import ON_NODE
from robust_tcav.pipeline.lock import lock_folders
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import register


def plan_or_exit(study_files: Sequence[Path], overrides: Mapping[str, Any], is_main_process: bool) -> Plan:
    """On a cluster, each node reads the Snakefile again, while the main process holds the lock."""
    try:
        if len(study_files) != 1:
            raise StudyError("Give one study with --configfile, and put any targets before that option.")
        if not is_main_process:
            return _plan_on_node(Path(study_files[0]), overrides)
        atexit.register(lock_folders(_say).close)
        plan = Plan(Path(study_files[0]), overrides)
        register(Path(study_files[0]), overrides, plan.report.name)
        plan.require_space()
        return plan
    except (StudyError, OSError) as error:
        # Snakemake would wrap an exception in its own file and line, which say nothing about the study.
        _say(f"Error: {explained(error)}")
        raise SystemExit(1) from None


def _plan_on_node(study: Path, overrides: Mapping[str, Any]) -> Plan:
    os.environ[ON_NODE] = "1"
    plan = Plan(study, overrides)
    if all(model.training or model.request.has_card for model in plan.models.values()):
        os.environ.setdefault("HF_HUB_OFFLINE", "1")  # it would try for a minute before it turned to its cache
    return plan


def _say(message: str) -> None:
    print(prefixed(message), file=sys.stderr, flush=True)
