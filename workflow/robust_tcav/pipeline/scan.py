"""The jobs that rank the words which each class relies on."""

from collections.abc import Collection, Iterator

from robust_tcav.discovery.scan.analysis import scan_task
from robust_tcav.discovery.scan.settings import ScanSettings
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.reliance import network_job
from robust_tcav.pipeline.scoring import ScoringPlan, fitting_code
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.schema import Study


class ScanPlan(ExperimentPlan):
    own_stage = "scan_words"
    planned_by = ("discovery.scan.analysis",)

    def __init__(self, study: Study, name: str, scan: ScanSettings, state: str, models: Collection[ModelPlan]) -> None:
        self._scan = scan
        self._minimums = {model: study.minimums(model) for model in study.models}
        words = [model.words.of_steps.name for model in models if model.question.covered_by(scan)]
        super().__init__(study, name, scan, [state, self._minimums, words], models)

    def _model_jobs(self, experiment: ModelStep, scoring: ScoringPlan, permutations: int) -> Iterator[Job]:
        model = scoring.model
        if not (minimums := {name: self._minimums[model.name][name] for name in model.question.covered_by(experiment)}):
            return
        task = scan_task(scoring.analysis, self._scan, minimums, scoring.layers_of(experiment))
        arguments = {"store": scoring.manifest.store, "task": task, "words_file": model.words.of_steps}
        yield network_job(scoring, self.stage, "scan", arguments, key=fitting_code())
