"""Downloading all that a study needs, so that its run needs no connection."""

from contextlib import nullcontext, suppress
from pathlib import Path

from robust_tcav.core.checksums import write_checksum
from robust_tcav.core.digests import save_digests
from robust_tcav.core.messages import StudyError, progress
from robust_tcav.images.archives import fetch_archive
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.jobs import with_all_needed
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import register
from robust_tcav.runner.lock import lock_folders
from robust_tcav.words.describer import Describer


def fetch(study: Path) -> tuple[int, int]:
    """How many models and archives are now at hand."""
    with lock_folders(progress.info):
        plan = Plan(study, {}, renews=True)
        register(study, {}, plan.report.name)  # so that clean keeps them
        models = [model for model in plan.models.values() if not model.training]
        for model in models:
            model.identity.save()
            model.request.model_copy().load()  # a copy, so that each network is freed before the next is loaded
            model.request.resolve()
        describers = {choice.source: choice for model in plan.models.values() if (choice := model.words.describer)}
        for choice in describers.values():
            with suppress(StudyError) if choice.is_optional else nullcontext():  # the run then says so
                Describer(choice, None).load()
        jobs = [job for job in with_all_needed(plan.early_jobs()) if job.stage == "fetch_archive"]
        for job in jobs:
            if job.has_damaged_output() or not Path(job.output).exists():
                fetch_archive(**job.arguments, destination=Path(job.output))
                write_checksum(Path(job.output))
        save_digests(paths.digest_cache())
        plan.require_space()
    return len(models) + len(describers), len(jobs)
