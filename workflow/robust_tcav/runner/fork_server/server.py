"""The warm process: python -m robust_tcav.runner.fork_server.server SOCKET_DESCRIPTOR [LIBRARY...]

It imports those libraries at once, and ends when its input is closed.
"""

import gc
import importlib
import json
import os
import select
import signal
import socket
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from robust_tcav.backends import BACKENDS
from robust_tcav.runner.fork_server import client

# Importing these starts no thread and opens no device, so that a fork is safe.
AFTER_EXTRACTION = (
    *("pandas", "scipy.stats", "sklearn.linear_model", "sklearn.svm", "seaborn", "matplotlib.backends.backend_agg"),
    *(
        f"robust_tcav.pipeline.stages.{name}"
        for name in ("fit_cavs", "score_class", "gather_scores", "erase_concepts", "write_report")
    ),
    "robust_tcav.tcav.figures",
    "robust_tcav.reliance.figures",
)
LIBRARIES = (
    *("numpy", "pydantic.main", "PIL.Image", "h5py", *AFTER_EXTRACTION, "keras_hub", "torchvision", "timm"),
    *(library for backend in BACKENDS.values() for library in backend.LIBRARIES),
    # These load only when they are first used, for a gradient, an exported model or a describer.
    *("torch.fx.experimental.symbolic_shapes", "torch.export.pt2_archive._package", "torch._dynamo"),
    *("transformers.modeling_utils", "transformers.models.auto.image_processing_auto"),
)


def serve(listener: socket.socket, at_once: list[str]) -> None:
    gc.disable()  # nearly all that an import makes lives on, so looking for garbage only slows it
    for library in ["robust_tcav.runner.job", *at_once]:
        _load(library)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # Any other library is imported once a job of the same stage has needed it, or while the network is loading.
    needs: dict[str, list[str]] = defaultdict(list)
    when_idle: list[str] = []
    heard, told = socket.socketpair(type=socket.SOCK_DGRAM)
    while sys.stdin not in (ready := select.select([sys.stdin, heard, listener], [], [], 0 if when_idle else None)[0]):
        if not ready:
            _load(when_idle.pop(0))
            continue
        if heard in ready:
            stage, *libraries = heard.recv(2**16).decode().split()
            needs[stage] = libraries
            continue
        with listener.accept()[0] as connection:
            streams = socket.recv_fds(connection, 1, 2)[1]
            with connection.makefile() as lines:
                job = json.loads(lines.readline() or "null")
            if job:
                stage = Path(job["arguments"][0]).parent.name
                for library in needs[stage]:
                    _load(library)
                when_idle += AFTER_EXTRACTION if stage.startswith("extract") else ()
                if not os.fork():
                    try:
                        status = _run(job, streams, connection)
                        our_modules = filter(_is_ours, [*sys.modules]) if job["client"] == client.__file__ else ()
                        told.send(" ".join([stage, *filter(sys.modules.get, LIBRARIES), *our_modules]).encode())
                        connection.send(bytes([status]))
                    finally:
                        os._exit(0)
            for stream in streams:
                os.close(stream)


def _load(module: str) -> None:
    with suppress(Exception):  # for the job to report
        importlib.import_module(module)


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "robust_tcav"


def _run(job: dict[str, Any], streams: list[int], connection: socket.socket) -> int:
    """Become the process that the client would have been."""
    gc.freeze()
    gc.enable()
    for stream, standard in zip(streams, (sys.stdout, sys.stderr), strict=True):
        os.dup2(stream, standard.fileno())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(job["folder"])
    os.environ.clear()
    os.environ.update(job["environment"])
    sys.path[:] = job["path"]
    if torch := sys.modules.get("torch"):  # it read the server's one thread when it was imported
        torch.set_num_threads(int(os.environ.get("OMP_NUM_THREADS", "1")))
    if job["client"] != client.__file__:  # it is of another copy of the package
        for name in [*filter(_is_ours, sys.modules)]:
            del sys.modules[name]

    def stop_with_client() -> None:
        connection.recv(1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=stop_with_client, daemon=True).start()
    status: int = importlib.import_module("robust_tcav.runner.job").run_job(*map(Path, job["arguments"]))
    return status


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
