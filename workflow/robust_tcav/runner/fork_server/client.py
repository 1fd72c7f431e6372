"""Handing a job to the warm process. Every job starts here, so it imports as little as it can."""

import json
import os
import socket
import sys
from contextlib import suppress

from robust_tcav.runner.fork_server import ADDRESS

KILLED = "a job was killed, probably because memory ran out. Try fewer --cores."


def run_in_fork_server(arguments: list[str]) -> int | None:
    """The job's exit status, or None where there is no warm process, as on a cluster's nodes."""
    if not (address := os.environ.get(ADDRESS)):
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        if connection.connect_ex(address):
            return None
        job = {"arguments": arguments, "environment": dict(os.environ), "path": sys.path, "client": __file__}
        job["folder"] = os.getcwd()  # noqa: PTH109
        socket.send_fds(connection, [b"."], [sys.stdout.fileno(), sys.stderr.fileno()])
        connection.sendall(f"{json.dumps(job)}\n".encode())
        with suppress(KeyboardInterrupt):
            return _status(connection)
        connection.shutdown(socket.SHUT_WR)
        return _status(connection)


def _status(connection: socket.socket) -> int:
    if status := connection.recv(1):
        return status[0]
    from robust_tcav.core.messages import prefixed

    print(prefixed(f"Error: {KILLED}"), file=sys.stderr)
    return 1
