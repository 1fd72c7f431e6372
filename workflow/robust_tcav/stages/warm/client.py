"""Starting the warm process, and handing it a job."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from robust_tcav.core.messages import prefixed
from robust_tcav.stages.warm import ADDRESS, QUIET_THREADS

KILLED = "a job was killed, probably because memory ran out. Try fewer --cores."


@contextmanager
def warm_environment(libraries: Iterable[str] = ()) -> Iterator[dict[str, str]]:
    """The environment for a run. The process ends with it, even where the run is killed.

    It imports the `libraries` at once, while Snakemake is starting.
    """
    if sys.platform != "linux" or ADDRESS in os.environ:
        yield dict(os.environ)
        return
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address := f"{folder}/jobs")
        except OSError:  # a socket's path must be short
            yield dict(os.environ)
            return
        listener.listen()
        command = [sys.executable, "-P", "-m", "robust_tcav.stages.warm.server", str(listener.fileno()), *libraries]
        one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=QUIET_THREADS | os.environ | one_thread,
            start_new_session=True,  # Ctrl-C reaches a job through its client
        ) as server:
            listener.close()
            try:
                yield os.environ | {ADDRESS: address}
            finally:
                server.kill()  # it may be importing what the run did not come to need


def run_warm(arguments: list[str]) -> int | None:
    """The job's exit status, or None where there is no warm process, as on a cluster's nodes."""
    if not (address := os.environ.get(ADDRESS)):
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(address):
            return None
        job = {"arguments": arguments, "folder": str(Path.cwd()), "environment": dict(os.environ), "path": sys.path}
        socket.send_fds(connection, [b"."], [sys.stdout.fileno(), sys.stderr.fileno()])
        connection.sendall(f"{json.dumps(job)}\n".encode())
        with suppress(KeyboardInterrupt):
            return _status(connection)
        connection.shutdown(socket.SHUT_WR)
        return _status(connection)


def _status(connection: socket.socket) -> int:
    if status := connection.recv(1):
        return status[0]
    print(prefixed(f"Error: {KILLED}"), file=sys.stderr)
    return 1
