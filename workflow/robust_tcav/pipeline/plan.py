"""All of a study's jobs. Planning reads the disk, and changes nothing."""

from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import without_secrets
from robust_tcav.core.settings import read_text
from robust_tcav.discovery.scan.settings import ScanSettings
from robust_tcav.discovery.search.settings import SearchSettings
from robust_tcav.discovery.settings import DiscoverSettings
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest, stage_code
from robust_tcav.pipeline.discovery import DiscoverPlan
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.extraction import ModelPlan
from robust_tcav.pipeline.graph import STAGES
from robust_tcav.pipeline.jobs import Job, plan_job, slug
from robust_tcav.pipeline.reliance import ReliancePlan
from robust_tcav.pipeline.repair import RepairPlan
from robust_tcav.pipeline.report import ReportPlan
from robust_tcav.pipeline.scan import ScanPlan
from robust_tcav.pipeline.scoring import ScoringPlan, fitting_code
from robust_tcav.pipeline.search import SearchPlan
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.report.record import Settings
from robust_tcav.steps.base import Step
from robust_tcav.store.space import require_space_for
from robust_tcav.study.overrides import as_shown
from robust_tcav.study.reading import read_study
from robust_tcav.tcav.analysis import permutations_for

# The steps that have stages of their own.
PLANS: dict[type[Step], type[ExperimentPlan]] = {
    ScanSettings: ScanPlan,
    DiscoverSettings: DiscoverPlan,
    SearchSettings: SearchPlan,
    RepairSettings: RepairPlan,
}


class Plan:
    def __init__(self, study_file: Path, overrides: Mapping[str, Any], renews: bool = False) -> None:
        """Unless it `renews` the models' identities, it plans for the models as the last run found them."""
        text = read_text(study_file)  # once, so that the report shows the study that was run
        study = read_study(study_file, overrides, text)
        self.title = slug(study.name)
        self.models = {name: ModelPlan(study, name, renews) for name in study.models}
        self.networks = {name: model.training.output for name, model in self.models.items() if model.training}
        # Named by all that could change a table, and known before any extraction. Snakemake does not check a job
        # that waits on a checkpoint, so the tables are a copy of this folder and not that job's own output.
        code = [
            fitting_code(),
            code_digest("tcav.analysis"),
            stage_code("compare_concepts", "score_class", "gather_scores"),
        ]
        state = digest_of([study.seed, study.cavs, [model.state() for model in self.models.values()], code])
        self.results_name = f"{self.title}-{state[:16]}"
        self.results = paths.output("gather_scores", self.results_name)
        self.experiments = [
            PLANS.get(type(step), ExperimentPlan)(study, name, step, state, self.models.values())
            for name, step in study.chosen_steps().items()
        ]
        self.reliance = ReliancePlan(study, self.models.values()) if study.reliance_tables() else None
        self.gathered: list[ExperimentPlan | ReliancePlan] = [*self.experiments, *filter(None, [self.reliance])]
        self.settings = Settings(
            name=study.name,
            study_file=study_file.name,
            study_text=without_secrets(text),
            versions={name: version(name) for name in ("robust-tcav", "snakemake")},
            overrides=as_shown(overrides),
            photos=study.report.photos,
            scans=study.report.shows_scans,
            seed=study.seed,
            thresholds={name: study.thresholds(name) for name in study.models},
            unconfirmed={name: model.unconfirmed_revision() for name, model in self.models.items()},
            **study.cavs.model_dump(),
        )
        further = {step_plan.name: step_plan.results for step_plan in self.gathered}
        saved = {step_plan.name: list(step_plan.saved) for step_plan in self.experiments}
        self.report = ReportPlan(study, self.settings, self.results, further, saved)
        # By a file that a step may put in the report: where the step's results hold it, if it was worth keeping.
        self.saved_files = {
            str(self.report.folder / file): (step_plan.results, file)
            for step_plan in self.experiments
            for file in step_plan.saved
        }

    def kept_files(self) -> list[str]:
        """Those of `saved_files` that finished steps have kept."""
        return [target for target, source in self.saved_files.items() if Path(*source).exists()]

    def require_space(self) -> None:
        """As far as can be told without loading a model."""
        known = [model for model in self.models.values() if model.request.has_info and not model.is_extracted]
        require_space_for((model.planned_extraction for model in known), paths.stores())

    def early_jobs(self) -> list[Job]:
        """With all that they need, these are the jobs that do not wait for an extraction."""
        simulations = [step_plan.gathering_job() for step_plan in self.experiments if not step_plan.needs_models]
        words = [job for model in self.models.values() for job in model.words.jobs.values()]
        return [*(model.extraction for model in self.models.values()), *words, *self._checks(), *simulations]

    def gatherings(self) -> list[Job]:
        """The jobs whose results the report copies, by name alone."""
        further = (Job(step_plan.gathering, step_plan.results_name) for step_plan in self.gathered)
        return [Job("gather_scores", self.results_name), *further]

    def _checks(self) -> list[Job]:
        """Extraction checks its own model first. Where other slow work could come before, a job checks them all."""
        unseen = [model for model in self.models.values() if not (model.training or model.request.has_info)]
        downloads = any(job.stage == "fetch_archive" for model in unseen for job in model.providers)
        describes = any(model.words.jobs for model in unseen)
        if not unseen or (len(self.models) == 1 and not (downloads or describes)):
            return []
        loadable = [model for model in self.models.values() if model.request.has_info or not model.training]
        extractions = [model.planned_extraction for model in loadable if not model.is_extracted]
        return [plan_job("check_models", self.title, {"extractions": extractions, "stores": paths.stores()})]

    @cached_property
    def scoring(self) -> dict[str, ScoringPlan]:
        """Known only once every model's extraction has finished."""
        return {name: ScoringPlan(model) for name, model in self.models.items()}

    def late_jobs(self) -> list[Job]:
        """With all that they need, these are the jobs that are planned from the extractions' manifests."""
        permutations = permutations_for(sum(scoring.analysis.test_count() for scoring in self.scoring.values()))
        models = {name: scoring.results(permutations) for name, scoring in self.scoring.items()}
        scores = Job("gather_scores", self.results_name, {"models": models, "permutations": permutations})
        experiments = (step_plan for step_plan in self.experiments if step_plan.needs_models)
        jobs = [scores, *(step_plan.gathering_job(self.scoring.values(), permutations) for step_plan in experiments)]
        return [*jobs, self.reliance.gathering_job(self.scoring.values())] if self.reliance else jobs

    def stand_ins(self) -> list[Job]:
        """One for each rule of the late jobs, so that a dry run can show what follows the extractions."""
        extractions = [model.extraction for model in self.models.values()]
        concepts = max(len(model.question.concepts) for model in self.models.values())

        def jobs_before(stage: str) -> list[Job]:
            names = [name for name in STAGES[stage].after if STAGES[name].is_late]
            return [stand_in(name, name) for name in names if concepts >= STAGES[name].least_concepts]

        def stand_in(stage: str, title: str) -> Job:
            return Job(stage, f"{title}-after-extraction", needs=jobs_before(stage), after=extractions)

        def gathering(stage: str, name: str, needs: list[Job]) -> Job:
            return Job(stage, name, needs=[*extractions, *needs] if "extract" in STAGES[stage].after else needs)

        jobs = [gathering("gather_scores", self.results_name, jobs_before("gather_scores"))]
        for step in self.experiments:
            if step.needs_models:
                jobs.append(gathering(step.gathering, step.results_name, [stand_in(step.stage, step.name)]))
        if self.reliance:
            jobs.append(gathering("gather_reliance", self.reliance.results_name, jobs_before("gather_reliance")))
        return jobs
