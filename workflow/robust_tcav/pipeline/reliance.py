"""The jobs that measure reliance, and test stamps directly."""

from collections.abc import Iterable
from typing import Any

from robust_tcav.core.files import digest_of
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job, plan_job, slug
from robust_tcav.pipeline.scoring import ScoringPlan, fitting_code
from robust_tcav.stages.reliance_analysis import RelianceAnalysis
from robust_tcav.study.reliance import RelianceSettings
from robust_tcav.study.schema import Study

STAGES = ("reliance_analysis", "describe_negatives", "erase_concepts", "paste_stamp", "gather_reliance")


class ReliancePlan:
    name, gathering = "reliance", "gather_reliance"

    def __init__(self, study: Study, models: Iterable[ModelPlan]) -> None:
        self._erases, self._photos = bool(study.reliance), (study.reliance or RelianceSettings()).photos
        code = [fitting_code(), code_digest(*(f"stages.{stage}" for stage in STAGES))]
        digest = digest_of([study.seed, study.reliance, [model.state() for model in models], code])
        self._tables, self.results_name = study.reliance_tables(), f"{slug(study.name)}-reliance-{digest[:16]}"
        self.results = paths.output("gather_reliance", self.results_name)

    def gathering_job(self, scorings: Iterable[ScoringPlan]) -> Job:
        models, needs = {}, list[Job]()
        for scoring in scorings:
            analysis = RelianceAnalysis(scoring.analysis, self._photos)
            stamps = {name: _stamp_job(scoring, analysis, name) for name in analysis.stamps()}
            erasing, questions = (
                _erasing_job(scoring, analysis) if self._erases and analysis.background_of else (None, [])
            )
            files = {"erasure_file": erasing and erasing.output, "questions": questions}
            models[scoring.model.name] = files | {"stamp_files": {name: job.output for name, job in stamps.items()}}
            needs += [*filter(None, [erasing]), *stamps.values()]
        return Job("gather_reliance", self.results_name, {"models": models, "tables": self._tables}, needs)


def detector_jobs(scoring: ScoringPlan, analysis: RelianceAnalysis) -> tuple[dict[str, Job], dict[str, Job]]:
    """By concept; and those of the random concepts, by the concept that names their negatives."""
    backgrounds, detectors, by_chance = dict[str, Job](), dict[str, Job](), dict[str, Job]()
    for concept, first in analysis.background_of.items():
        shared = {"negatives": analysis.negatives(first)}
        if first not in backgrounds:
            backgrounds[first] = scoring.job("describe_negatives", "negatives", shared, fitting_code())
        keys, needs = shared | {"background_file": backgrounds[first].output}, [backgrounds[first]]
        if first not in by_chance:
            random = {"concept": analysis.random_concepts(first)}
            by_chance[first] = scoring.job("fit_detectors", "chance", keys | random, None, needs)
        own = {"concept": analysis.concept(concept)}
        detectors[concept] = scoring.job("fit_detectors", concept, keys | own, None, needs)
    return detectors, by_chance


def _erasing_job(scoring: ScoringPlan, analysis: RelianceAnalysis) -> tuple[Job, list[dict[str, str]]]:
    """With the names of each question's parts in its output."""
    (detectors, by_chance), parts = detector_jobs(scoring, analysis), dict[str, Job]()

    def part(name: str, concept: str, is_chance: bool) -> str:
        fitted = by_chance[analysis.background_of[concept]] if is_chance else detectors[concept]
        arguments = {"erasure": analysis.erasure(name, concept, is_chance), "detector_file": fitted.output}
        job = plan_job("erase_concepts", f"{scoring.model.name}-{name}-part", arguments)
        return parts.setdefault(job.output, job).output

    questions = [
        {"name": name, "concept": concept, "own": part(name, concept, False), "chance": part(name, concept, True)}
        for name, concepts in scoring.analysis.concepts_of.items()
        for concept in concepts
    ]
    photos = {photo for job in parts.values() for photo in job.arguments["erasure"].photos}
    files = {photo: file for photo, file in scoring.receipt.selection.paths().items() if photo in photos}
    arguments = {"store": scoring.receipt.store, "parts": {file: job.arguments for file, job in parts.items()}}
    fields = {"needs": [*detectors.values(), *by_chance.values()], "parts": list(parts)}
    return network_job(scoring, "erase_concepts", "", arguments, files, **fields), questions


def _stamp_job(scoring: ScoringPlan, analysis: RelianceAnalysis, concept: str) -> Job:
    test, stamped = analysis.stamp_test(concept)
    files = {photo: file for photo, file in scoring.receipt.selection.paths().items() if photo in test.stamped}
    files |= {photo: file for each in stamped for photo, file in each.paths().items()}
    return network_job(scoring, "paste_stamp", concept, {"test": test}, files)


def network_job(
    scoring: ScoringPlan,
    stage: str,
    title: str,
    arguments: dict[str, Any],
    photos: dict[str, Any],
    **fields: Any,
) -> Job:
    model, locations = scoring.model, {"network": scoring.network_files(photos)}
    locations |= fields.get("locations", {})
    fields |= {"after": [model.extraction], "is_parallel": model.gains_from_cores, "locations": locations}
    return plan_job(stage, f"{model.name}-{title}", arguments | {"model_key": scoring.receipt.info.key}, **fields)
