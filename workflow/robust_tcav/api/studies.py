"""Running a study from Python."""

import io
import os
import sys
from contextlib import chdir
from functools import cache, partial
from pathlib import Path

from robust_tcav.api.model import Model
from robust_tcav.api.results import ModelCavs, Results
from robust_tcav.api.serialising import CALL_LOCK
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.plan import Plan
from robust_tcav.pipeline.scoring import ScoringPlan
from robust_tcav.pipeline.stages.write_report import read_answer, read_pictures
from robust_tcav.report.card_pictures import Pictures
from robust_tcav.runner.launch import run_quietly, snakemake_command
from robust_tcav.store.cav_files import load_contrasts
from robust_tcav.store.packs import Store
from robust_tcav.study.reading import read_study


def run(
    study: str | os.PathLike[str],
    *,
    cores: int | None = None,
    folder: str | os.PathLike[str] = ".",
    quiet: bool = False,
) -> Results:
    """Do what `robust-tcav run` does. Only stale stages run.

    Args:
        study: The study file.
        cores: How many to use. By default, all.
        folder: Where data/ and reports/ go.
        quiet: Show no progress.

    Returns:
        The tables, the release check, the CAVs and the report's path.
    """
    with CALL_LOCK:
        file = Path(study).expanduser().absolute()
        folder = Path(folder).expanduser().absolute()
    name = read_study(file).name
    command = snakemake_command(file, None if cores is None else str(cores), [], [], folder)
    folder.mkdir(parents=True, exist_ok=True)
    with CALL_LOCK, chdir(folder):
        log = folder / paths.log("snakemake", name)
    run_quietly(command, log, io.StringIO() if quiet else sys.stderr, folder=folder)
    with CALL_LOCK, chdir(folder):
        plan = Plan(file, {})
        if not (report := plan.report).page_job().has_current_task():
            raise StudyError(f"{file} or its files changed during the run. Run it again.")
        tables = {name: Path(path) for name, path in report.tables.items()}
        record, short = read_answer(plan.settings, Path(report.record), tables, report.note_files)
        fitted = {name: _fitted(model, folder) for name, model in plan.scoring.items()}
        answers = Path(report.answers).read_text(encoding="utf-8")

    def pictures() -> Pictures:
        with CALL_LOCK, chdir(folder):
            reliance_results = Path(plan.reliance.results) if plan.reliance else None
            return read_pictures(record, short, reliance_results, report.note_files, Path(report.page).parent)

    return Results(short, answers, pictures, fitted, folder / report.page, plan.settings.study_file)


def _fitted(jobs: ScoringPlan, folder: Path) -> ModelCavs:
    manifest = jobs.manifest
    keys = jobs.model.request.spec.model_dump(exclude_defaults=True)
    concepts = {name: partial(load_contrasts, folder / job.output) for name, job in jobs.concepts.items()}
    keys |= {"revision": manifest.info.revision}
    load = cache(lambda: Model(**keys, labels=manifest.class_names))
    return ModelCavs(manifest.info, manifest.layers, concepts, Store(folder / manifest.store), load)
