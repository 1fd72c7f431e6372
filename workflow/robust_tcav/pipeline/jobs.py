"""Jobs that are named by what they compute.

A job's task file holds everything that it needs, and the digest of that task and of the stage's code is part of
its output's name. So an output that exists is up to date, whatever the dates of files say; undoing an edit finds
the earlier result; and a running job never sees a study that is being edited.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from robust_tcav.core.checksums import checksum_file, verify_checksum, verify_checksums
from robust_tcav.core.files import digest_of, read_json, to_json, write_text
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest, stage_code
from robust_tcav.pipeline.graph import STAGES
from robust_tcav.pipeline.paths import LOCATIONS


@dataclass(eq=False)
class Job:
    stage: str
    name: str
    # Those of the stage's `run`. A Job among them becomes an input of the rule, and the stage receives its output.
    arguments: dict[str, Any] = field(default_factory=dict)
    needs: Sequence["Job"] = ()  # to be given only where a path reaches the stage inside another object
    after: Sequence["Job"] = ()  # they come first, but a change to them does not make it stale
    is_parallel: bool = False  # it gains from every core
    locations: dict[str, Any] | None = None  # not in the task, so that moving those files reruns nothing
    code: Any = None  # where its name does not change with the code, its task does
    parts: Sequence[str] = ()  # files that it keeps beside its output, for the next job of its stage

    def __post_init__(self) -> None:
        inputs: list[Job] = []
        self.arguments = _with_outputs(self.arguments, inputs)
        self.needs = list({job.name: job for job in (*inputs, *self.needs)}.values())
        for job in (*self.needs, *self.after):
            assert job.stage in STAGES[self.stage].after, f"graph.py does not put {job.stage} before {self.stage}"

    @property
    def output(self) -> str:
        return paths.output(self.stage, self.name)

    @property
    def task(self) -> Path:
        return Path(paths.task(self.stage, self.name))

    @cached_property
    def task_text(self) -> str:
        keys = {"needs": [(job.stage, job.name) for job in self.needs], "is_parallel": self.is_parallel}
        return to_json({"arguments": self.arguments, **keys, "code": self.code})

    def has_current_task(self) -> bool:
        return _holds(self.task, self.task_text)

    def write_task(self) -> None:
        files = {self.task.with_suffix(LOCATIONS): to_json(self.locations)} if self.locations else {}
        for path, text in (files | {self.task: self.task_text}).items():
            if not _holds(path, text):
                write_text(path, text)

    def renew_task(self) -> None:
        """So that the job runs again. Snakemake passes over a newer file with the same content, so it gains a line."""
        if self.has_current_task():
            write_text(self.task, self.task.read_text(encoding="utf-8") + "\n")

    def has_damaged_output(self) -> bool:
        """A job leaves all of its output or none, but a power cut, a failing disk or a bad copy can change it."""
        if self.stage not in STAGES:  # its files are in the report
            return not verify_checksums(checksum_file(self.task))
        return Path(self.output).exists() and not verify_checksum(Path(self.output))


def plan_job(stage: str, title: str, arguments: dict[str, Any], key: Any = None, **fields: Any) -> Job:
    """`key` is anything else that should make the job stale, and `fields` are those of a Job."""
    job = Job(stage, "", arguments, **fields)
    job.name = f"{slug(title)}-{digest_of([job.task_text, stage_code(stage), key])[:16]}"
    return job


def plan_report_job(stage: str, title: str, arguments: dict[str, Any], *modules: str) -> Job:
    """Its output under reports/ has a fixed name. So has its task, which a change rewrites."""
    return Job(
        stage,
        f"{slug(title)}-{digest_of(title)[:8]}",
        arguments,
        code=code_digest(f"pipeline.stages.{stage}", *modules),
    )


def stored_job(name: str) -> Job:
    """As its task describes it. A cluster's node, which plans again, may find that the study has been edited."""
    for stage in STAGES:
        if (file := Job(stage, name).task).exists():
            task = read_json(file)
            return Job(stage, name, needs=[Job(*keys) for keys in task["needs"]], is_parallel=task["is_parallel"])
    raise StudyError(f"The study has no job '{name}'.")


def with_all_needed(jobs: Iterable[Job]) -> list[Job]:
    found, waiting = dict[str, Job](), list(jobs)
    for job in waiting:  # which grows on the way
        if found.setdefault(job.name, job) is job:
            waiting += [earlier for earlier in (*job.needs, *job.after) if earlier.name not in found]
    return list(found.values())


def _with_outputs(value: Any, found: list[Job]) -> Any:
    """With each Job in its plain dicts, lists and tuples replaced by its output, and added to `found`."""
    if isinstance(value, Job):
        found.append(value)
        return value.output
    if type(value) is dict:
        return {key: _with_outputs(part, found) for key, part in value.items()}
    if type(value) in (list, tuple):
        return [_with_outputs(part, found) for part in value]
    return value


def outputs_of(jobs: Mapping[str, Job]) -> dict[str, str]:
    return {name: job.output for name, job in jobs.items()}


def _holds(path: Path, text: str) -> bool:
    return path.exists() and path.read_bytes().rstrip(b"\n") == text.encode()


def slug(title: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", title).strip("-")[:60] or "job"
