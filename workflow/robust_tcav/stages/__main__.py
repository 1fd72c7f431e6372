"""Run one job: python -m robust_tcav.stages TASK LOG OUTPUT...

The task's folder names the stage. The stage is given the first output; its task names any others.
"""

import importlib
import logging
import os
import sys
import traceback
from pathlib import Path

from pydantic import validate_call

from robust_tcav.files import read_json
from robust_tcav.messages import PREFIX, StudyError, prefixed, progress
from robust_tcav.pipeline import paths


def main(task: Path, log: Path, output: Path) -> int:
    stage = task.parent.name
    # TensorFlow writes to the file descriptors themselves, so they go to the log. Only our own lines reach the user.
    terminal = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    for stream, layout in ((terminal, f"{PREFIX}%(message)s"), (sys.stderr, "%(asctime)s %(message)s")):
        handler = logging.StreamHandler(stream)
        handler.setFormatter(logging.Formatter(layout))
        progress.addHandler(handler)
    progress.setLevel(logging.INFO)
    progress.propagate = False
    print(f"{stage}: making {output} from {task}", flush=True)
    try:
        run = importlib.import_module(f"robust_tcav.stages.{stage}").run
        locations = read_json(beside) if (beside := paths.locations(task)).exists() else {}
        validate_call(run)(output=output, **read_json(task)["arguments"], **locations)
    except (StudyError, OSError) as error:
        message = str(error)
    except KeyboardInterrupt:
        message = "interrupted."
    except Exception as error:
        traceback.print_exc()
        message = f"{stage} failed unexpectedly with {type(error).__name__}. The details are in {log}."
    else:
        print(f"{stage}: done")
        return 0
    for stream in (terminal, sys.stderr):
        print(prefixed(f"Error: {message}"), file=stream)
    return 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:4])))
