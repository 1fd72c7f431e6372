import os
import subprocess
import sys

import pytest

from robust_tcav.backends import keras

# It prints the settings at the moment when the framework would be imported, or else at the end.
PROGRAM = """
import os, without_frameworks
try:
    {}
except ModuleNotFoundError as error:
    print(error.name in ("keras", "tensorflow"), end=" ")
print(os.environ["KERAS_BACKEND"], os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH"))
"""


def settings_after(statement):
    environment = {"KERAS_BACKEND": "torch", "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.check_output(
        [sys.executable, "-c", PROGRAM.format(statement)], env=environment, text=True
    ).split()


def test_a_program_that_loads_no_model_keeps_its_settings():
    assert settings_after("from robust_tcav import *") == ["torch", "None"]


@pytest.mark.parametrize(
    "modules",
    [
        "robust_tcav.backends.keras.network",
        "robust_tcav.backends.keras.sources",
        "robust_tcav.backends.keras.small_classifier",
        ", ".join(keras.LIBRARIES),  # as the warm process imports them
    ],
)
def test_the_settings_come_before_the_framework(modules):
    assert settings_after(f"import {modules}") == ["True", "tensorflow", "true"]
