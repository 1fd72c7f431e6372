"""The jobs that discover each class's components."""

from collections.abc import Collection, Iterator

from robust_tcav.discovery.analysis import classes_to_discover
from robust_tcav.discovery.settings import DiscoverSettings
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.reliance import detector_jobs, network_job
from robust_tcav.pipeline.scoring import ScoringPlan, fitting_code
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.schema import Study


class DiscoverPlan(ExperimentPlan):
    own_stage = "discover_components"
    planned_by = ("reliance.analysis", "discovery.analysis")

    def __init__(
        self, study: Study, name: str, discover: DiscoverSettings, state: str, models: Collection[ModelPlan]
    ) -> None:
        self._components = discover.components
        self._minimums = {model: study.minimums(model) for model in study.models}
        describers = [model.words.describer for model in models]
        super().__init__(study, name, discover, [state, self._minimums, describers], models)

    def _model_jobs(self, experiment: ModelStep, scoring: ScoringPlan, permutations: int) -> Iterator[Job]:
        model = scoring.model
        question = scoring.model.question
        if not (minimums := {name: self._minimums[model.name][name] for name in question.covered_by(experiment)}):
            return
        classes = classes_to_discover(scoring.analysis, minimums, scoring.layers_of(experiment), self._components)
        every = detector_jobs(scoring, RelianceAnalysis(scoring.analysis))
        detectors = {name: every[name] for name in question.concepts_in(experiment)}
        arguments = {"store": scoring.manifest.store, "classes": classes, "concepts": detectors}
        arguments |= {"describer": model.words.describer, "embeddings": paths.embeddings()}
        yield network_job(scoring, self.stage, "discover", arguments, key=fitting_code())
