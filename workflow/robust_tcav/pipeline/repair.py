"""The jobs that repair each model, and measure the result."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from robust_tcav.backends import expected_backend
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import stage_code
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job
from robust_tcav.pipeline.reliance import detector_jobs, network_job
from robust_tcav.pipeline.scoring import ScoringPlan, fitting_code
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.repairing.analysis import RepairAnalysis
from robust_tcav.repairing.settings import FOLDER, RepairSettings
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.schema import Study


class RepairPlan(ExperimentPlan):
    own_stage = "assess_repair"
    planned_by = ("repairing.analysis",)

    def __init__(
        self, study: Study, name: str, repair: RepairSettings, state: str, models: Collection[ModelPlan]
    ) -> None:
        self._repair = repair
        self._reliance = study.reliance
        self.saved = {
            model_plan.name: _saved_as(model_plan) for model_plan in models if model_plan.question.covered_by(repair)
        }
        report = paths.ReportPaths(study.name).folder
        outputs = {(report / file).resolve() for file in self.saved.values()}
        for model in (
            model_plan
            for model_plan in models
            if outputs & {file.resolve() for file in model_plan.spec.local_files().values()}
        ):
            raise StudyError(
                f"models.{model.name}: the repair would write over this model's own file. Remove repair from the "
                "study, or give the run another name with --name."
            )
        self._expected = {
            model.name: {name: target.expects or [] for name, target in model.question.classes.items()}
            for model in models
        }
        code = stage_code("repair_model")
        super().__init__(study, name, repair, [state, self._expected, study.reliance, self.saved, code], models)

    def _copies(self, jobs: Iterable[Job]) -> dict[str, tuple[Job, str]]:
        copies = {}
        for assessing in jobs:
            [tuning] = [job for job in assessing.needs if job.stage == "repair_model"]
            copies[assessing.arguments["saved_as"]] = tuning, assessing.arguments["file_name"]
        return copies

    def _model_jobs(self, experiment: ModelStep, scoring: ScoringPlan, permutations: int) -> Iterator[Job]:
        if not (saved_as := self.saved.get(scoring.model.name)):
            return
        reliance = RelianceAnalysis(scoring.analysis, (self._reliance or RelianceSettings()).photos)
        analysis = RepairAnalysis(reliance, self._repair, concepts := scoring.model.question.concepts_in(experiment))
        every = detector_jobs(scoring, reliance)
        detectors = {name: every[name] for name in concepts}
        file_name = f"model{Path(saved_as).suffix}"
        shared = {"store": scoring.manifest.store, "detector_files": detectors, "file_name": file_name}

        def job(stage: str, arguments: dict[str, object]) -> Job:
            locations = {"additions": analysis.additions}
            return network_job(scoring, stage, "repair", shared | arguments, key=fitting_code(), locations=locations)

        tuned = job("repair_model", {"tuning": analysis.tuning(scoring.layers_of(experiment))})
        assessment = analysis.assessment(self._expected[scoring.model.name], bool(self._reliance))
        yield job(self.stage, {"assessment": assessment, "repaired": tuned, "saved_as": saved_as})


def _saved_as(model: ModelPlan) -> str:
    """Its path within the report."""
    backend = expected_backend(model.request.spec)
    assert backend  # a function's framework is known from its fingerprint
    return f"{FOLDER}/{model.name}{backend.SUFFIX}"
