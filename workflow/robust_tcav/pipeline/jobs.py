"""Jobs that are named by what they compute.

A job's task file holds everything that it needs, and the digest of that task and of the stage's code is part of
its output's name. So an output that exists is up to date, whatever the dates of files say; undoing an edit finds
the earlier result; and a running job never sees a study that is being edited.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robust_tcav.files import digest_of, is_whole, read_json, to_json, write_text
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.store import opens

# Set where a cluster's node plans again. It holds no lock, and may see files late, so it changes none that exist.
ON_NODE = "TCAV_ON_NODE"


@dataclass(frozen=True)
class Job:
    stage: str
    name: str

    @property
    def output(self) -> str:
        return paths.output(self.stage, self.name)

    @property
    def task(self) -> str:
        return paths.task(self.stage, self.name)

    @property
    def inputs(self) -> list[str]:
        return list(read_json(Path(self.task))["inputs"])

    @property
    def is_parallel(self) -> bool:
        return bool(read_json(Path(self.task))["is_parallel"])


def plan_job(
    stage: str,
    title: str,
    arguments: dict[str, Any],
    inputs: Iterable[str] = (),
    key: Any = None,
    locations: dict[str, Any] | None = None,
    is_parallel: bool = False,
) -> Job:
    """Write a task. `key` is anything else that should make the job stale.

    `locations` are further arguments that only say where files now lie. They are kept beside the task, so that moving
    those files reruns nothing. A job that `is_parallel` gains from every core.
    """
    task = {"arguments": arguments, "inputs": list(dict.fromkeys(inputs)), "is_parallel": is_parallel}
    digest = digest_of([task, code_digest(f"stages.{stage}"), key])
    job = Job(stage, f"{slug(title)}-{digest[:16]}")
    if locations:
        _write_if_changed(paths.locations(Path(job.task)), locations)
    _discard_if_damaged(Path(job.output))
    return write_task(job, task)


def plan_report_job(stage: str, title: str, arguments: dict[str, Any], inputs: Iterable[str], key: Any = None) -> Job:
    """Write the task of an output under reports/, whose name is fixed. So is the task's: a change rewrites it."""
    task = {"arguments": arguments, "inputs": list(inputs), "code": [code_digest(f"stages.{stage}"), key]}
    return write_task(Job(stage, f"{slug(title)}-{digest_of(title)[:8]}"), task)


def write_task(job: Job, task: dict[str, Any]) -> Job:
    _write_if_changed(Path(job.task), task)
    return job


def _discard_if_damaged(output: Path) -> None:
    """A job leaves all of its output or none, but a power cut or a copy onto a full disk can still cut one short."""
    if output.is_file() and not (opens(output) if output.suffix == ".h5" else is_whole(output)):
        discard(output)


def discard(output: Path) -> None:
    if ON_NODE not in os.environ:
        output.unlink(missing_ok=True)


def _write_if_changed(path: Path, value: dict[str, Any]) -> None:
    text = to_json(value)
    if not path.exists() or (ON_NODE not in os.environ and path.read_text(encoding="utf-8") != text):
        write_text(path, text)


def slug(title: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", title).strip("-")[:60] or "job"
