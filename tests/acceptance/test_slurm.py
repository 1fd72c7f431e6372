"""A real Slurm of one node, driven from an installed wheel."""

import re
import subprocess

import pytest

from projects import REPOSITORY, assert_same_tables, execute
from tiny import tiny_project

pytestmark = pytest.mark.acceptance


@pytest.fixture
def slurm():
    script = REPOSITORY / "tests" / "one_node_slurm.sh"
    subprocess.run([script, "start"], check=True)
    yield
    subprocess.run([script, "stop"], check=True)


def test_its_tables_equal_the_local_runs(slurm, environment, tmp_path):
    local, project = (tiny_project(tmp_path / name) for name in ("local", "cluster"))
    del local.study["classes"]["cold"], local.study["concepts"]["blue"]
    local.make_tables()
    project.study = local.study
    project.study["models"]["tiny"]["shard_size"] = 70
    options = ["--profile", "slurm", "--data-dir", tmp_path / "scratch", "--seconds-between-status-checks", "1"]
    options += ["--slurm-init-seconds-before-status-checks", "1"]
    options += ["--model", f"tiny={(project.folder / 'tiny.keras').rename(project.folder / 'next one.keras')}"]
    installed = environment / "bin" / "robust-tcav"
    execute([installed, "run", project.save(), project.target("tables/summary.csv"), *options], project.folder)
    assert_same_tables(project, local)

    jobs = execute(["scontrol", "--oneliner", "show", "job"], tmp_path).output.splitlines()
    fields = (
        r"JobState=(\w+) .* TimeLimit=00:(\d+):00 .* NumCPUs=(\d+) .* MinMemoryNode=(\d+)M .* Comment=rule_([a-z]+)"
    )
    states, minutes, cores, megabytes, rules = zip(*(re.search(fields, job).groups() for job in jobs), strict=True)
    assert rules == ("extract", "extract", "extract", "cavs", "scores")  # two shards; two CAV jobs in one group
    assert (set(states), set(cores)) == ({"COMPLETED"}, {"1"})
    assert (minutes[3], megabytes[3]) == ("04", "1100")  # the sum of their times, and the memory of one
