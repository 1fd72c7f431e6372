"""The plan as the rules use it. This is where a run takes its lock, writes tasks and discards damaged files.

None of that happens while the Snakefile is read, nor in a dry run, nor on a cluster's node.
"""

import atexit
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from snakemake.io import ancient

from robust_tcav.core.checksums import remove_with_checksum, save_checksums
from robust_tcav.core.digests import save_digests
from robust_tcav.core.messages import StudyError, explained, prefixed
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.graph import STAGES
from robust_tcav.pipeline.jobs import Job, stored_job, with_all_needed
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import register
from robust_tcav.runner.interpreter import choose_interpreter, link_package
from robust_tcav.runner.lock import lock_folders
from robust_tcav.runner.slurm import status_command
from robust_tcav.runner.snakemake_state import SnakemakeState

InputFunction = Callable[[Any], Any]  # of a job's wildcards


class Run:
    def __init__(self, state: SnakemakeState, checkpoints: Any) -> None:
        self._state = state
        self._checkpoints = checkpoints
        self._jobs: dict[str, Job] = {}  # by name
        self._damaged: set[Path] = set()  # the jobs' tasks
        self._seen: set[Path] = set()
        choose_interpreter(state.uses_conda, state.is_main_process)
        with _errors_as_messages():
            if len(state.study_files) != 1:
                raise StudyError("Give one study with --configfile, and put any targets before that option.")
            self.plan = Plan(state.study_files[0], state.overrides, renews=state.is_main_process)
            models = self.plan.models.values()
            if not state.is_main_process and all(model.training or model.request.has_info for model in models):
                os.environ.setdefault("HF_HUB_OFFLINE", "1")  # it would try for a minute before it turned to its cache

    def task_of(self, job: Job | str | None = None) -> InputFunction:
        """The task file of a job, which is given, or named, or else named by the rule's wildcard."""
        return lambda wildcards: self.task(job if isinstance(job, Job) else self.job(job or wildcards.job))

    def inputs_of(self, stage: str, name: str | None = None) -> dict[str, InputFunction]:
        """For a rule: its job's task, and the outputs of the stages before it. A job without a name has a wildcard."""
        return {"task": self.task_of(name)} | {earlier: self._made_by(earlier, name) for earlier in STAGES[stage].after}

    def _made_by(self, stage: str, name: str | None) -> InputFunction:
        """The outputs of one stage that a job reads."""

        def outputs(wildcards: Any) -> list[str]:
            job = self.job(name or wildcards.job)
            earlier = [ancient(other.output) for other in job.after if other.stage == stage]
            return [*dict.fromkeys(needed.output for needed in job.needs if needed.stage == stage), *earlier]

        return outputs

    def all_made_by(self, stage: str) -> InputFunction:
        def outputs(_: Any) -> list[str]:
            self.job(self.plan.results_name) if STAGES[stage].is_late else self._start()
            return [job.output for job in self._jobs.values() if job.stage == stage]

        return outputs

    def job(self, name: str) -> Job:
        self._start()
        late = [self.plan.results_name, *(step_plan.results_name for step_plan in self.plan.gathered)]
        if name in late and name not in self._jobs:
            self._plan_late_jobs()
        return self._jobs.get(name) or stored_job(name)

    @property
    def _writes(self) -> bool:
        return self._state.is_main_process and self._state.runs_jobs

    def _start(self) -> None:
        """The first function that a rule calls does this, since only then is it known whether jobs will run."""
        if self._jobs:
            return
        with _errors_as_messages():
            if self._writes:
                atexit.register(lock_folders(_say).close)
                register(self._state.study_files[0], self._state.overrides, self.plan.report.name)
                for model in self.plan.models.values():
                    model.identity.save()
                if self._state.uses_conda:
                    link_package()
            if self._state.is_main_process:
                self.plan.require_space()  # after the wait, in which another run or `clean` changes the store
            if self._state.runs_jobs and not self._state.on_cluster:
                self._state.lift_job_rate_limit()  # it is there to spare a cluster's scheduler
            if self._writes and self._state.asks_slurm:
                self._state.ask_slurm_with(status_command(_say))
            self._add(self.plan.early_jobs())
            if self._state.is_main_process:
                self._discard_stale_manifests()
                # Snakemake may keep these without asking for their inputs, which is when late jobs are checked.
                self._discard(job for job in self.plan.gatherings() if job.has_damaged_output())

    def _discard_stale_manifests(self) -> None:
        """A manifest must not outlive what it stands for."""
        for model in self.plan.models.values():
            has_sources = not self._damaged.intersection(job.task for job in model.extraction.needs)
            if not has_sources or (model.is_extracted and not model.manifest().is_intact()):
                self._discard([model.extraction, *model.shards])

    def _plan_late_jobs(self) -> None:
        models = self.plan.models.values()
        if self._state.runs_jobs:
            for model in models:
                self._checkpoints.extract.get(job=model.extraction.name)
        is_known = all(model.is_extracted for model in models)
        with _errors_as_messages():
            self._add(self.plan.late_jobs() if is_known else self.plan.stand_ins())

    def _add(self, jobs: Iterable[Job]) -> None:
        new = [job for job in with_all_needed(jobs) if job.name not in self._jobs]
        self._jobs |= {job.name: job for job in new}
        self._discard(job for job in new if self._state.is_main_process and job.has_damaged_output())

    def _discard(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self._damaged.add(job.task)
            if self._writes:
                remove_with_checksum(Path(job.output))

    def task(self, job: Job) -> str:
        self._start()
        is_planned = job.name in self._jobs or job.stage not in STAGES
        if job.stage not in STAGES and self._state.is_main_process and job.task not in self._seen:
            if job.has_damaged_output():
                self._damaged.add(job.task)
            if self._writes and job.task in self._damaged:
                job.renew_task()
        if self._writes and is_planned and job.task not in self._seen:
            with _errors_as_messages():
                job.write_task()
                save_digests(paths.digest_cache())
                save_checksums()
        if is_planned:
            self._seen.add(job.task)
        is_inquiry = self._state.is_main_process and not self._state.runs_jobs
        is_stale = is_inquiry and is_planned and (job.task in self._damaged or not job.has_current_task())
        task: str = self._unwritten_task.name if is_stale else str(job.task)
        # An archive's name says all that is in it, so its task's date is no reason for a download.
        return ancient(task) if job.stage in ("fetch_archive", "unpack_shards") else task

    @cached_property
    def _unwritten_task(self) -> IO[bytes]:
        """In a dry run, a temporary file stands for each task that a run would write. It is newer than any output."""
        return tempfile.NamedTemporaryFile(prefix="new-task-")


@contextmanager
def _errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (StudyError, OSError) as error:
        # Snakemake would wrap an exception in its own file and line, which say nothing about the study.
        _say(f"Error: {explained(error)}")
        raise SystemExit(1) from None


def _say(message: str) -> None:
    print(prefixed(message), file=sys.stderr, flush=True)
