"""The jobs that repair each model, and measure the result."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from robust_tcav.backends import expected_backend
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import stage_code
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.jobs import Job, outputs_of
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

    def gathering_job(self, models: Iterable[ScoringPlan] = (), permutations: int = 0) -> Job:
        job = super().gathering_job(models, permutations)
        tests = [needed for needed in job.needs if needed.stage == self.stage]
        job.arguments["copies"] = {job.arguments["saved_as"]: job.arguments["model_file"] for job in tests}
        job.needs = [*job.needs, *(job.needs[0] for job in tests)]
        return job

    def _model_jobs(self, experiment: ModelStep, scoring: ScoringPlan, permutations: int) -> Iterator[Job]:
        if not (saved_as := self.saved.get(scoring.model.name)):
            return
        reliance = RelianceAnalysis(scoring.analysis, (self._reliance or RelianceSettings()).photos)
        analysis = RepairAnalysis(reliance, self._repair, concepts := scoring.model.question.concepts_in(experiment))
        every = detector_jobs(scoring, reliance)
        detectors = {name: every[name] for name in concepts}
        suffix = Path(saved_as).suffix
        shared = {"store": scoring.manifest.store, "detector_files": outputs_of(detectors)}

        def job(stage: str, arguments: dict[str, object], *earlier: Job) -> Job:
            fields = {
                "key": fitting_code(),
                "needs": [*earlier, *detectors.values()],
                "locations": {"stamps": analysis.stamps},
            }
            return network_job(scoring, stage, "repair", shared | arguments, **fields)

        tuned = job("repair_model", {"tuning": analysis.tuning(scoring.layers_of(experiment)), "suffix": suffix})
        assessment = analysis.assessment(self._expected[scoring.model.name], bool(self._reliance))
        files = {"model_file": f"{tuned.output}/model{suffix}", "saved_as": saved_as}
        yield job(self.stage, {"assessment": assessment, **files}, tuned)


def _saved_as(model: ModelPlan) -> str:
    """Its path within the report."""
    backend = expected_backend(model.request.spec)
    assert backend  # a function's framework is known from its fingerprint
    return f"{FOLDER}/{model.name}{backend.SUFFIX}"
