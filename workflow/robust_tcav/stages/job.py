"""Running one stage on one task. The task's folder names the stage."""

import importlib
import traceback
from pathlib import Path

from pydantic import validate_call

from robust_tcav.chatter import logged_to
from robust_tcav.files import read_json
from robust_tcav.messages import PREFIX, StudyError, progress
from robust_tcav.pipeline import paths


def run_job(task: Path, log: Path, output: Path) -> int:
    stage = task.parent.name
    with logged_to(log, PREFIX):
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
        for line in f"Error: {message}".splitlines():
            progress.error("%s", line)
        return 1
