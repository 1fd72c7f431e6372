"""The check of a GPU, with the CPU in its place."""

import subprocess
import sys
from copy import deepcopy

import pytest

from projects import command

# The command where none of the libraries that a study needs can be imported, and where there is no network.
WITH_PYTORCH_ALONE = """
import runpy, socket, sys
missing = ("snakemake", "tensorflow", "keras", "keras_hub", "tf_keras", "transformers", "numba", "umap", "pooch")
sys.modules.update(dict.fromkeys(missing))
socket.socket.connect = None
runpy.run_module("robust_tcav.cli", run_name="__main__")
"""
STEPS = [
    "activations",
    "gradients",
    "TCAV's alignment",
    "layer tests",
    "pixel tests",
    "discovery",
    "repair",
    "exported file",
]


@pytest.mark.acceptance
def test_the_cpu_agrees_with_itself(tmp_path):
    words = [sys.executable, "-c", WITH_PYTORCH_ALONE, "check-gpu", "--device", "cpu", "--images", "16"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.partition("agrees")[0].strip() for line in done.stdout.splitlines() if " agrees  " in line] == STEPS
    assert not [*tmp_path.iterdir()]


def test_a_device_that_rounds_more_or_breaks_fails(tmp_path, monkeypatch):
    from robust_tcav.cli.gpu_check.check import failed_steps
    from robust_tcav.cli.gpu_check.steps import Example, Steps

    example = Example()
    rounded = deepcopy(example)
    rounded.network.half().float()  # as many bits as TF32 has
    each = Steps.each
    monkeypatch.setattr(Steps, "each", lambda steps: [*each(steps)][:2])

    def failed(other, device="cpu"):
        return failed_steps(Steps(example, "cpu", tmp_path), Steps(other, device, tmp_path), print)

    assert failed(example) == []
    assert "activations" in failed(rounded)
    assert failed(example, "cuda:99") == STEPS[:2]


def test_other_findings_or_missing_numbers_do_not_agree():
    import numpy as np

    from robust_tcav.cli.gpu_check.check import compared
    from robust_tcav.cli.gpu_check.steps import Numbers

    expected = Numbers(np.array([0.5, np.nan]), ["relies"])
    assert compared(expected, expected, 0)[0]
    assert not compared(expected, expected._replace(findings=["inconclusive"]), 1)[0]
    assert not compared(expected, expected._replace(values=np.full(2, np.nan)), 1)[0]
    assert not compared(*[Numbers(np.array([]))] * 2, 1)[0]


def test_a_missing_gpu_is_an_error_and_not_a_pass(tmp_path):
    outcome = command(tmp_path, "check-gpu", "--device", "cuda:99", check=False)
    assert outcome.code == 1
    assert "GPU" in outcome.output
