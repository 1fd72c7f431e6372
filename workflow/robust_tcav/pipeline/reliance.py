"""The jobs that measure reliance: in the layers, and in the pixels where a concept has an edit."""

from collections.abc import Iterable, Mapping
from typing import Any

from robust_tcav.core.files import digest_of
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest, stage_code
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job, plan_job, slug
from robust_tcav.pipeline.scoring import ScoringPlan, fitting_code
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.study.schema import Study


class ReliancePlan:
    name, gathering = "reliance", "gather_reliance"

    def __init__(self, study: Study, models: Iterable[ModelPlan]) -> None:
        self._with_layer_tests = bool(study.reliance)
        self._photos = (study.reliance or RelianceSettings()).photos
        self._thresholds = {model: study.thresholds(model) for model in study.models}
        # All else in the thresholds only judges the tests, and so must not rerun them.
        choosing_tests = {
            model: {name: [limits.rejected, limits.min_reliance is None] for name, limits in by_class.items()}
            for model, by_class in self._thresholds.items()
        }
        code = [fitting_code(), code_digest("reliance.analysis")]
        code.append(stage_code("describe_negatives", "fit_detectors", "erase_concepts", "gather_reliance"))
        asked = [study.seed, study.reliance, choosing_tests]
        digest = digest_of([*asked, [model.state() for model in models], code])
        self._tables = study.reliance_tables()
        self.results_name = f"{slug(study.name)}-reliance-{digest[:16]}"
        self.results = paths.output("gather_reliance", self.results_name)

    def gathering_job(self, scorings: Iterable[ScoringPlan]) -> Job:
        models = {}
        for scoring in scorings:
            analysis = RelianceAnalysis(scoring.analysis, self._photos)
            model = scoring.model.name
            job, parts = _testing_job(scoring, analysis, self._thresholds[model], self._with_layer_tests)
            if parts:
                models[model] = {"test_file": job, "parts": parts}
        return Job("gather_reliance", self.results_name, {"models": models, "tables": self._tables})


def detector_jobs(scoring: ScoringPlan, analysis: RelianceAnalysis) -> dict[str, Job]:
    """By concept."""
    backgrounds: dict[str, Job] = {}
    detectors: dict[str, Job] = {}
    for concept, first in analysis.first_with_same_negatives.items():
        shared = {"negatives": analysis.negatives(first)}
        if first not in backgrounds:
            backgrounds[first] = scoring.job("describe_negatives", "negatives", shared, fitting_code())
        arguments = shared | {"background_file": backgrounds[first], "concept": analysis.concept(concept)}
        detectors[concept] = scoring.job("fit_detectors", concept, arguments)
    return detectors


def _testing_job(
    scoring: ScoringPlan, analysis: RelianceAnalysis, thresholds: Mapping[str, Thresholds], with_layer_tests: bool
) -> tuple[Job, list[dict[str, str]]]:
    """With what each part of its output is about."""
    detectors = detector_jobs(scoring, analysis)
    arguments_by_file: dict[str, dict[str, Any]] = {}
    parts: list[dict[str, str]] = []
    for name in scoring.analysis.concepts_of:
        for kind, concept, task in analysis.parts(name, thresholds[name], with_layer_tests=with_layer_tests):
            arguments: dict[str, Any] = {"task": task}
            if kind != "gap":  # concepts then share the file of one gap
                arguments["detector_file"] = detectors[concept]
            # Without the model's key, two models could share a gap.
            file = plan_job(
                "erase_concepts", f"{scoring.model.name}-{name}-part", arguments, scoring.manifest.store
            ).output
            arguments_by_file[file] = arguments
            parts.append({"kind": kind, "name": name, "concept": concept, "file": file})
    arguments = {"store": scoring.manifest.store, "parts": arguments_by_file}
    fields = {"parts": [*arguments_by_file], "locations": {"additions": analysis.additions()}}
    return network_job(scoring, "erase_concepts", "", arguments, **fields), parts


def network_job(
    scoring: ScoringPlan,
    stage: str,
    title: str,
    arguments: dict[str, Any],
    **fields: Any,
) -> Job:
    model = scoring.model
    locations = {"network": scoring.network_files}
    locations |= fields.get("locations", {})
    fields |= {"after": [model.extraction], "is_parallel": model.gains_from_cores, "locations": locations}
    return plan_job(stage, f"{model.name}-{title}", arguments | {"model_key": scoring.manifest.info.key}, **fields)
