import subprocess
import sys

import yaml

from projects import REPOSITORY


def test_the_conda_environment_has_the_pinned_versions():
    pins = {line.split(" ;")[0] for line in (REPOSITORY / "envs/requirements.txt").read_text().splitlines()}
    environment = yaml.safe_load((REPOSITORY / "envs/environment.yaml").read_text())
    assert set(environment["dependencies"][-1]["pip"]) < pins


def test_planning_a_run_imports_no_heavy_library():
    script = "import sys, robust_tcav.runner.run, robust_tcav.runner.resources, robust_tcav.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"tensorflow", "keras", "torch", "sklearn", "scipy", "pandas", "matplotlib"} & set(loaded)


def test_help_imports_no_library_but_the_command_lines():
    script = "import sys, robust_tcav.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "snakemake", "h5py"} & set(loaded)
