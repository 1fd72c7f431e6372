"""Running a study from Python."""

import os
import sys
from contextlib import chdir
from functools import cache
from pathlib import Path

from robust_tcav.api.model import Model
from robust_tcav.api.results import Fitted, Results
from robust_tcav.cavs.saved import load_contrasts
from robust_tcav.commands.launch import run_quietly, snakemake_command
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.model import ExtractedModel, ModelPlan
from robust_tcav.pipeline.plan import Plan
from robust_tcav.store import Store
from robust_tcav.study.reading import read_study
from robust_tcav.tables import read_table


def run(
    study: str | os.PathLike[str],
    *,
    cores: int | None = None,
    folder: str | os.PathLike[str] = ".",
    quiet: bool = False,
) -> Results:
    """Do what `robust-tcav run` does, with data/ and reports/ in `folder`. Only stale stages run."""
    file, folder = Path(study).expanduser().absolute(), Path(folder).expanduser().absolute()
    name, command = read_study(file).name, snakemake_command(file, None if cores is None else str(cores), [], [])
    folder.mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        log = folder / paths.log("snakemake", name)
    run_quietly(command, log, lambda line: quiet or print(line, file=sys.stderr), folder=folder)
    with chdir(folder):
        plan = Plan(file, {})
        return Results(
            {name: read_table(Path(path)) for name, path in plan.tables.items()},
            Path(plan.report.answers).read_text(encoding="utf-8"),
            {name: _fitted(model, folder) for name, model in plan.models.items()},
            folder / plan.report.page,
        )


def _fitted(plan: ModelPlan, folder: Path) -> Fitted:
    model = ExtractedModel(plan)
    extraction, keys = model.extraction, plan.request.spec.model_dump(exclude_defaults=True)
    files = {concept: folder / job.output for concept, job in model.concept_jobs.items()}
    store = Store(folder / extraction.store)
    return Fitted(
        card=extraction.card,
        concepts=list(files),
        layers=extraction.layers,
        contrasts=lambda concept, layer: load_contrasts(files[concept], layer),
        activations=lambda layer, photos: store.activations(layer).rows(photos),
        load=cache(lambda: Model(**keys, labels=extraction.class_names)),
    )
