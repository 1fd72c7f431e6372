import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import settings

from robust_tcav.runner.fork_server import ADDRESS
from robust_tcav.runner.fork_server.starting import fork_server_environment

# A shell starts a background command with Ctrl-C ignored, and the runs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The tests already run side by side. The libraries read these when they are first imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TF_NUM_INTRAOP_THREADS="1")
os.environ["ROBUST_TCAV_DESCRIBER"] = "false"  # or else every discovery would download one to name its components

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """One warm process for all the runs, which would otherwise each import TensorFlow. The workers inherit it."""
    from robust_tcav.backends import keras
    from robust_tcav.runner.fork_server.server import AFTER_EXTRACTION

    libraries = () if config.pluginmanager.has_plugin("without_frameworks") else (*keras.LIBRARIES, *AFTER_EXTRACTION)
    config.add_cleanup((running := ExitStack()).close)
    os.environ.update(running.enter_context(fork_server_environment(libraries)))


@pytest.fixture
def forbid(tmp_path_factory, monkeypatch):
    """Makes each process that imports one of these packages leave its name in a file."""

    def forbid(*packages):
        folder = tmp_path_factory.mktemp("forbidden")
        for package in packages:
            code = f"print({package!r}, file=open({str(folder / 'imported')!r}, 'a'))\nraise ImportError"
            (folder / f"{package}.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(folder))
        monkeypatch.delenv(ADDRESS, raising=False)  # the tests' own warm process has imported both
        return folder / "imported"

    return forbid
