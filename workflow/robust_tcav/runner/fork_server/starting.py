"""Starting a run's warm processes."""

import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from robust_tcav.runner.fork_server import ADDRESS, FOR_TRAINING, JOB_SETTINGS, TRAINING_SETTINGS

TRAINING = "robust_tcav.demos.networks"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def fork_server_environment(libraries: Sequence[str] = ()) -> Iterator[dict[str, str]]:
    """The environment for a run. The processes end with it, even where the run is killed.

    They import the `libraries` at once, while Snakemake is starting.
    """
    environment = dict(os.environ)
    with ExitStack() as running:
        if sys.platform == "linux" and ADDRESS not in environment:
            address = f"{running.enter_context(tempfile.TemporaryDirectory())}/jobs"
            with suppress(OSError):  # a socket's path must be short
                if TRAINING in libraries:
                    running.enter_context(_server(address + FOR_TRAINING, [TRAINING], TRAINING_SETTINGS))
                running.enter_context(_server(address, [library for library in libraries if library != TRAINING], {}))
                environment[ADDRESS] = address
        yield environment


@contextmanager
def _server(address: str, libraries: Sequence[str], settings: Mapping[str, str]) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "robust_tcav.runner.fork_server.server", str(listener.fileno()), *libraries],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=JOB_SETTINGS | os.environ | ONE_THREAD | dict(settings),
            start_new_session=True,  # Ctrl-C reaches a job through its client
        )
    with server:
        try:
            yield
        finally:
            server.kill()  # it may be importing what the run did not come to need
