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
    local.make_tables()
    project.study["models"]["tiny"]["shard_size"] = 70
    options = [
        "--profile",
        "slurm",
        "--data-dir",
        tmp_path / "scratch",
        "--slurm-init-seconds-before-status-checks",
        "1",
    ]
    said = execute([environment / "bin" / "robust-tcav", "run", project.save(), *options], project.folder).output
    assert "“red” raises “warm”" in said
    assert_same_tables(project, local)

    jobs = execute(["scontrol", "--oneliner", "show", "job"], tmp_path).output.splitlines()
    assert all("JobState=COMPLETED" in job for job in jobs)
    kinds = [re.search(r"Comment=rule_(extract_shard|[a-z]+)", job)[1] for job in jobs]
    # The three CAV jobs and the comparison are one group, as are the two classes and all figures.
    assert kinds == ["extract_shard", "extract_shard", "extract", "cavs", "scores", "figures"]
    assert all(re.search(r"TimeLimit=00:\d\d:00 .* MinMemoryNode=\d+[MG]", job) for job in jobs)
