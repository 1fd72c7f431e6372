"""The jobs that repair each model, and measure the result."""

from collections.abc import Collection, Iterable, Iterator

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
        repaired = [model for model in models if model.question.covered_by(repair)]
        self._suffixes = {model.name: _suffixes(model) for model in repaired}
        self.saved = [file for model in repaired for file in self._saved_as(model.name)]
        report = paths.ReportPaths(study.name).folder
        outputs = {(report / file).resolve() for file in self.saved}
        for model in models:
            if outputs & {file.resolve() for file in model.spec.local_files().values()}:
                raise StudyError(
                    f"models.{model.name}: the repair would write over this model's own file. Remove repair from the "
                    "study, or give the run another name with --name."
                )
        self._thresholds = {model.name: study.thresholds(model.name) for model in repaired}
        code = stage_code("repair_model")
        super().__init__(study, name, repair, [state, self._thresholds, study.reliance, self.saved, code], models)

    def _saved_as(self, model: str) -> list[str]:
        """The paths of its files within the report."""
        return [f"{FOLDER}/{model}{suffix}" for suffix in self._suffixes[model]]

    def _copies(self, jobs: Iterable[Job]) -> dict[str, tuple[Job, str]]:
        copies = {}
        for assessing in jobs:
            [tuning] = [job for job in assessing.needs if job.stage == "repair_model"]
            for path, name in zip(assessing.arguments["saved_as"], assessing.arguments["file_names"], strict=True):
                copies[path] = tuning, name
        return copies

    def _model_jobs(self, experiment: ModelStep, scoring: ScoringPlan, permutations: int) -> Iterator[Job]:
        model = scoring.model.name
        if model not in self._suffixes:
            return
        reliance = RelianceAnalysis(scoring.analysis, (self._reliance or RelianceSettings()).photos)
        removed = scoring.model.question.concepts_in(experiment)
        analysis = RepairAnalysis(reliance, self._repair, removed)
        detectors = detector_jobs(scoring, reliance)
        count = 1 if self._repair.method == "erase" else 2  # the original's code cannot hold a projection
        file_names = [f"model{suffix}" for suffix in self._suffixes[model][:count]]
        shared = {"store": scoring.manifest.store, "file_names": file_names}

        def job(stage: str, concepts: Iterable[str], arguments: dict[str, object]) -> Job:
            arguments = shared | arguments | {"detector_files": {name: detectors[name] for name in concepts}}
            locations = {"additions": reliance.additions()}
            return network_job(scoring, stage, "repair", arguments, key=fitting_code(), locations=locations)

        tuned = job("repair_model", removed, {"task": analysis.tuning(scoring.layers_of(experiment))})
        assessment = analysis.assessment(self._thresholds[model], bool(self._reliance))
        yield job(
            self.stage,
            detectors,
            {"assessment": assessment, "repaired": tuned, "saved_as": self._saved_as(model)[:count]},
        )


def _suffixes(model: ModelPlan) -> list[str]:
    """Of the whole model's file, and of its weights in the form that they came in, if that is another one."""
    spec = model.request.spec
    backend = expected_backend(spec)
    assert backend  # a function's framework is known from its fingerprint
    came_so = (spec.source or "").lower().endswith(backend.SUFFIX) and not spec.weights_file
    if came_so:
        return [backend.SUFFIX]
    return [backend.SUFFIX, backend.weights_suffixes(spec)[0]]
