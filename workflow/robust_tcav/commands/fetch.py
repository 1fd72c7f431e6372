"""Downloading all that a study needs, so that its run needs no connection."""

from pathlib import Path

from robust_tcav.files import read_json
from robust_tcav.images.archives import fetch_archive
from robust_tcav.messages import progress
from robust_tcav.pipeline.lock import lock_folders
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.register import register


def fetch(study: Path) -> tuple[int, int]:
    """How many models and archives are now at hand."""
    with lock_folders(progress.info):
        plan = Plan(study, {})
        register(study, {}, plan.report.name)  # so that clean keeps them
        requests = [model.request for model in plan.models.values() if not model.training]
        for request in requests:
            request.model_copy().network()  # a copy, so that each network is freed before the next is loaded
            request.resolve()
        providers = (job for model in plan.models.values() for job in model.photos.providers)
        archives = dict.fromkeys(job for job in providers if job.stage == "fetch_archive")
        for job in archives:
            if not Path(job.output).exists():
                fetch_archive(**read_json(Path(job.task))["arguments"], destination=Path(job.output))
        plan.require_space()
    return len(requests), len(archives)
