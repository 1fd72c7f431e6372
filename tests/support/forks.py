"""Our command and Snakemake's, in forks of a process that has imported them: importing is most of a small run."""

import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["before_forks"])
LAUNCHED = "robust_tcav.api.snakemake_main"


def run_forked(program, words, folder):
    """Its exit status and output."""
    with patch.dict(os.environ, PYTHONPATH=str(Path(__file__).parent)):  # it does not take our own path
        multiprocessing.forkserver.ensure_running()
    with tempfile.NamedTemporaryFile("r") as output:
        process = FORKS.Process(target=_main, args=(program, [*map(str, words)], folder, dict(os.environ), output.name))
        process.start()
        process.join()
        return process.exitcode, output.read()


def snakemake(words):
    from snakemake.cli import main

    sys.argv = ["snakemake", *words]
    main()


def robust_tcav(words):
    from robust_tcav.cli import app

    sys.argv = ["robust-tcav", *words]
    with patch.object(subprocess, "Popen", _ForkingSnakemake):
        app()


def _main(program, words, folder, environment, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = own_path = [*filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))]
    for name in [name for name in sys.modules if own_path and name.partition(".")[0] == "robust_tcav"]:
        del sys.modules[name]  # the test may have another copy of the package there
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(file, stream)
    program(words)


class _ForkingSnakemake(subprocess.Popen):
    """Snakemake runs in the fork that would have started a new Python for it."""

    def __init__(self, command, *arguments, **keys):
        def run_and_end():
            os.closerange(3, 1024)  # Popen waits for one of these to close
            try:
                snakemake(command[command.index(LAUNCHED) + 1 :])
            except SystemExit as end:
                sys.stdout.flush()
                os._exit(end.code or 0)
            finally:
                os._exit(1)

        if isinstance(command, list) and LAUNCHED in command:
            keys["preexec_fn"] = run_and_end
        super().__init__(command, *arguments, **keys)
