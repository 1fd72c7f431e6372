import pytest
import yaml

from projects import REPOSITORY
from robust_tcav.runner.slurm import status_command


@pytest.mark.parametrize(
    ("has_accounting", "age", "command", "warnings"),
    [(True, 30, "sacct", 0), (False, 600, "squeue", 0), (False, 0, "squeue", 0), (False, 30, "squeue", 1)],
)
def test_accounting_is_used_where_it_answers(tmp_path, monkeypatch, has_accounting, age, command, warnings):
    for name, script in {"sacct": f"exit {int(not has_accounting)}", "scontrol": f"echo MinJobAge = {age} sec"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    said = []
    assert (status_command(said.append), len(said)) == (command, warnings)


def test_the_profile_leaves_that_choice_open():
    assert "slurm-status-command" not in yaml.safe_load((REPOSITORY / "profiles/slurm/config.yaml").read_text())
