"""Snakemake's command line, in a fork of a process that has imported it: that import is most of a small run."""

import multiprocessing
import os
import sys
import tempfile

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["snakemake.cli", "pydantic.main", "h5py"])


def run_snakemake(words, folder):
    """Its exit status and output."""
    with tempfile.NamedTemporaryFile("r") as output:
        process = FORKS.Process(target=_main, args=([*map(str, words)], folder, dict(os.environ), output.name))
        process.start()
        process.join()
        return process.exitcode, output.read()


def _main(words, folder, environment, output):
    from snakemake.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(file, stream)
    sys.argv = ["snakemake", *words]
    main()
