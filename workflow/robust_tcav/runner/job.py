"""Running one stage on one task. The task's folder names the stage."""

import importlib
import os
import resource
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

from pydantic import validate_call

from robust_tcav.core.checksums import checksum_file, save_checksums, write_checksum, write_checksums
from robust_tcav.core.files import read_json
from robust_tcav.core.logs import logged_to
from robust_tcav.core.messages import DISK_FULL, PREFIX, StudyError, explained, is_disk_full, prefixed, progress
from robust_tcav.pipeline.paths import LOCATIONS


def run_job(task: Path, log: Path, *outputs: Path) -> int:
    signal.signal(signal.SIGTERM, _stop)
    try:
        with logged_to(log, PREFIX):
            if message := _failure_of(task, log, outputs):
                for line in f"Error: {message}".splitlines():
                    progress.error("%s", line)
    except OSError as error:  # of the log itself
        message = explained(error)
        print(prefixed(f"Error: {message}"), file=sys.stderr, flush=True)
    return int(message is not None)


def _write_checksums(task: Path, outputs: Sequence[Path]) -> None:
    """The record of a report's files lies beside their task, to keep that folder free of them."""
    if outputs[0].is_relative_to(task.parents[2]):
        write_checksum(outputs[0])
    else:
        write_checksums(outputs, checksum_file(task))
    save_checksums()


def _stop(*_: object) -> None:
    """As an exception, so that what is done gets saved."""
    raise KeyboardInterrupt("a job was stopped, maybe by a scheduler's time limit. Raise it with --set-resources.")


def _failure_of(task: Path, log: Path, outputs: Sequence[Path]) -> str | None:
    stage = task.parent.name
    threads = os.environ.get("OMP_NUM_THREADS")
    start = time.monotonic()
    print(f"{stage}: making {outputs[0]} from {task}; threads: {threads}", flush=True)
    try:
        run = importlib.import_module(f"robust_tcav.pipeline.stages.{stage}").run
        locations = read_json(beside) if (beside := task.with_suffix(LOCATIONS)).exists() else {}
        validate_call(run)(output=outputs[0], **read_json(task)["arguments"], **locations)
        _write_checksums(task, outputs)
    except (StudyError, OSError) as error:
        return explained(error)
    except KeyboardInterrupt as reason:
        return str(reason) or "interrupted."
    except Exception as error:
        traceback.print_exc()
        if is_disk_full(error):
            return DISK_FULL
        return f"{stage} failed unexpectedly with {type(error).__name__}. The details are in {log}."
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{stage}: done in {time.monotonic() - start:.1f} s, with at most {peak / 1e6:.0f} MB")
    return None
