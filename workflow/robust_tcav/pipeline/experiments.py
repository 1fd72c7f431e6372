"""The jobs of one experiment."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from robust_tcav.core.files import digest_of
from robust_tcav.experiments.base import Inspection, ScoreExperiment
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest, stage_code
from robust_tcav.pipeline.experiment_inputs import ExperimentInputs
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job, outputs_of, plan_job, slug
from robust_tcav.pipeline.scoring import ScoringPlan
from robust_tcav.steps.base import ModelStep, Step
from robust_tcav.study.schema import Study
from robust_tcav.study.steps import STEPS


class ExperimentPlan:
    gathering = "gather_experiment"
    own_stage: str | None = None  # for an experiment that is not run by its `run`; its jobs need detectors, not CAVs
    planned_by: tuple[str, ...] = ("pipeline.experiment_inputs",)  # the modules that work out its jobs' arguments
    saved: Sequence[str] = ()  # further files that it may put in the report

    def __init__(self, study: Study, name: str, experiment: Step, state: Any, models: Collection[ModelPlan]) -> None:
        """`state` is all that could change its results, besides its settings and code."""
        self.name = name
        self.experiment = experiment
        self._methods = study.cavs.methods
        self._arguments = {"name": name, "settings": experiment.model_dump(by_alias=True)}
        self.shows_scans = study.report.shows_scans
        self._code = code_digest(STEPS[name].settings_module)
        self.stage = self.own_stage or ("run_inspection" if isinstance(experiment, Inspection) else "run_experiment")
        self.needs_models = isinstance(experiment, ModelStep)
        code = [self._code, code_digest(*self.planned_by), stage_code(self.stage, self.gathering)]
        digest = digest_of([self._arguments, self.shows_scans, code, state if self.needs_models else self._methods])
        self.results_name = f"{slug(study.name)}-{name}-{digest[:16]}"
        self.results = paths.output(self.gathering, self.results_name)

    def gathering_job(self, models: Iterable[ScoringPlan] = (), permutations: int = 0) -> Job:
        parts: list[dict[str, Any]] = []
        if isinstance(self.experiment, ModelStep):
            for scoring in models:
                jobs = [*self._model_jobs(self.experiment, scoring, permutations)]
                parts.append({"files": jobs, "model": scoring.model.name, "extraction_file": scoring.model.extraction})
        else:
            parts.append({"files": [self._job("the simulation", self._methods)]})
        copies = self._copies(job for part in parts for job in part["files"])
        arguments = self._arguments | {"parts": parts, "copies": copies, "shows_scans": self.shows_scans}
        return Job("gather_experiment", self.results_name, arguments)

    def _copies(self, jobs: Iterable[Job]) -> dict[str, tuple[Job, str]]:
        """Further files for the report, by their path within it. Each is a job's folder, and a name in that."""
        return {}

    def _model_jobs(self, experiment: ModelStep, scoring: ScoringPlan, permutations: int) -> Iterator[Job]:
        model = scoring.model
        saved = (outputs_of(scoring.concepts), outputs_of(scoring.controls))
        given = ExperimentInputs(
            self.name, experiment, model.question, scoring.analysis, scoring.manifest.store, *saved, permutations
        )

        def cavs_of(parts: list[ConceptData]) -> list[Job]:
            concepts = [scoring.concepts[name] for data in parts for name in data.concepts]
            return [*concepts, *(scoring.controls[data.control] for data in parts if data.control_file)]

        if isinstance(experiment, ScoreExperiment):
            for key, data in given.concept_data().items():
                title = f"“{key}” in {model.name}" if experiment.scope == "concept" else model.name
                yield self._job(title, data, needs=cavs_of([data]), after=[model.extraction])
        elif isinstance(experiment, Inspection) and model.question.covered_by(experiment):
            whole = given.model_data(experiment)
            locations = {"network": scoring.network_files}
            network = {"locations": locations, "is_parallel": model.gains_from_cores}
            fields = {"needs": cavs_of(whole.concept_data), "after": [model.extraction]}
            yield self._job(model.name, whole, **fields, **(network if experiment.needs_network else {}))

    def _job(self, title: str, data: Any, **fields: Any) -> Job:
        arguments = {"job": self._arguments | {"title": title}, "data": data}
        return plan_job(self.stage, f"{self.name}-{title}", arguments, self._code, **fields)
