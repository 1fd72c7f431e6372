"""Our command and Snakemake's, in forks of a process that has imported them: importing is most of a small run."""

import multiprocessing.forkserver
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["before_forks"])
LAUNCHED = "robust_tcav.runner.snakemake_main"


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
    with patch.object(subprocess, "Popen", partial(_start, subprocess.Popen)):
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


def _start(start_program, command, *arguments, **keys):
    if isinstance(command, list) and LAUNCHED in command:
        return _ForkedSnakemake(command, **keys)
    return start_program(command, *arguments, **keys)


class _ForkedSnakemake:
    """As much of a Popen as the launcher uses."""

    def __init__(self, command, env, cwd=".", stdout=None, **_):
        reading, writing = os.pipe()
        self.args, self.returncode, self.pid = command, None, os.fork()
        if not self.pid:
            for stream in (1, 2) if stdout else ():
                os.dup2(writing, stream)
            os.closerange(3, 1024)  # the fork server ends when its input is closed
            self._run(env, cwd)
        os.close(writing)
        self.stdout = os.fdopen(reading, errors="replace")

    def _run(self, environment, folder):
        status = 1
        try:
            os.chdir(folder)
            os.environ.update(environment)
            snakemake(self.args[self.args.index(LAUNCHED) + 1 :])
        except SystemExit as end:
            status = end.code or 0
            sys.stdout.flush()
        finally:
            os._exit(status)

    def communicate(self, *_, **__):
        self.poll()
        return None, None

    def poll(self):
        if self.returncode is None:
            self.returncode = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()
        self.poll()
