"""Snakemake's `workflow` object is not public. These fail when a release changes what we read from it."""

import json
import re

import pytest

from forks import run_forked, snakemake
from projects import REPOSITORY

SNAKEFILE = """
import json
from robust_tcav.runner.snakemake_state import SnakemakeState

state = SnakemakeState(workflow)
state.limit("turn", 1)
NAMES = "study_files overrides is_main_process cores gpus uses_conda runs_jobs on_cluster".split()

def tell(wildcards):
    with open("state.json", "w") as file:
        json.dump({name: getattr(state, name) for name in NAMES}, file, default=lambda path: path.name)
    return []

rule all:
    input: tell
"""
PLAIN = {"study_files": ["config.yaml"], "overrides": {}, "is_main_process": True, "cores": 2, "gpus": None}
PLAIN |= {"uses_conda": False, "runs_jobs": True, "on_cluster": False}


@pytest.mark.parametrize(
    ("options", "state"),
    [
        ("", {}),
        ("--configfile own.yaml --config seed=1", {"study_files": ["own.yaml"], "overrides": {"seed": 1}}),
        ("--dry-run --resources gpu=2", {"runs_jobs": False, "gpus": 2}),
        ("--rulegraph", {"runs_jobs": False}),
        ("--executor cluster-generic --cluster-generic-submit-cmd true --jobs 1", {"on_cluster": True}),
    ],
)
def test_it_reads_how_snakemake_was_started(tmp_path, options, state):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "own.yaml").write_text("seed: 0")
    status, output = run_forked(
        snakemake, ["--cores", "2", "--seconds-between-status-checks", "1", *options.split()], tmp_path
    )
    assert status == 0, output
    assert json.loads((tmp_path / "state.json").read_text()) == PLAIN | state


def test_without_its_rate_limit_the_scheduler_sets_no_timers(tmp_path):
    rules = """
import threading
from robust_tcav.runner.snakemake_state import SnakemakeState

def start(wildcards):
    if config["lifted"]:
        SnakemakeState(workflow).lift_job_rate_limit()
    return []

rule all:
    input: start
    output: touch("done")

onsuccess:
    print("timers:", any(isinstance(thread, threading.Timer) for thread in threading.enumerate()), flush=True)
"""
    (tmp_path / "Snakefile").write_text(rules)
    for options, has_timers in [
        ("lifted=1", False),
        ("lifted=0", True),
        ("lifted=1 --max-jobs-per-timespan 9/2s", True),
    ]:
        words = ["--cores", "1", "--forceall", "--config", *options.split()]
        assert f"timers: {has_timers}" in run_forked(snakemake, words, tmp_path)[1]


def test_nothing_else_reads_it():
    files = [REPOSITORY / "Snakefile", *REPOSITORY.glob("rules/*.smk"), *REPOSITORY.glob("workflow/**/*.py")]
    assert [file.name for file in files if re.search(r"\b_?workflow\.\w", file.read_text())] == ["snakemake_state.py"]
