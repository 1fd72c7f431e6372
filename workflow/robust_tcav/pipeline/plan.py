"""A study's jobs, as the rules ask for them."""

from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from robust_tcav.figures.catalogue import FIGURES, figures_for
from robust_tcav.files import digest_of
from robust_tcav.models.space import require_space_for
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.derived import DERIVED_TABLES, plan_derived
from robust_tcav.pipeline.experiments import ExperimentPlan
from robust_tcav.pipeline.jobs import Job, plan_job, plan_report_job, slug
from robust_tcav.pipeline.model import ExtractedModel, ModelPlan
from robust_tcav.report.record import Settings
from robust_tcav.scores.permutations import permutations_for
from robust_tcav.study.experiments import Experiments
from robust_tcav.study.reading import read_study
from robust_tcav.study.replacing import as_shown


class Plan:
    def __init__(self, study_file: Path, overrides: Mapping[str, Any]) -> None:
        study = read_study(study_file, overrides)
        self.report = paths.ReportPaths(study.name)
        self.title = slug(study.name)
        self.models = {name: ModelPlan(study, name) for name in study.models}
        self.settings = Settings(
            name=study.name,
            study_file=study_file.name,
            study_text=study_file.read_text(encoding="utf-8-sig"),
            versions={name: version(name) for name in ("robust-tcav", "snakemake")},
            overrides=as_shown(overrides),
            photos=study.report.photos,
            seed=study.seed,
            **study.cavs.model_dump(),
        )
        # Named by all that could change a table, and known before any extraction. Snakemake does not check a job
        # that waits on a checkpoint, so the tables are a copy of this folder and not that job's own output.
        later_stages = ("fit_cavs", "compare_concepts", "score_class", "gather_scores")
        later_code = code_digest(*(f"stages.{stage}" for stage in later_stages))
        state = digest_of([study.seed, study.cavs, [model.state() for model in self.models.values()], later_code])
        self.results = paths.output("gather_scores", f"{self.title}-{state[:16]}")
        experiments = [ExperimentPlan(study, *chosen, state) for chosen in study.experiments.chosen().items()]
        self.experiments = {each.results_name: each for each in experiments}
        tables = [*paths.CORE_TABLES, *(table for each in experiments for table in each.tables)]
        self._experiment_jobs: dict[str, Job] = {}
        self.tables = {name: self.report.table(name) for name in tables}
        self._pictured = {each.name for each in experiments if each.experiment.has_pictures() and study.report.photos}
        self.derived = plan_derived(study, list(self.models.values()), self.report, self.results)
        self.tables |= {name: self.report.table(name) for name in self.derived}
        self.figures = figures_for(self.tables, study.report.photos)

    def targets(self) -> list[str]:
        extractions = [model.extraction.output for model in self.models.values()]
        return [self.report.page, self.report.answers, *self._report_inputs(), *extractions, *self._checks()]

    def _checks(self) -> list[str]:
        """Extraction checks its own model first. Where other slow work could come before, a job checks them all."""
        unseen = [model for model in self.models.values() if not (model.training or model.request.has_card)]
        downloads = any(job.stage == "fetch_archive" for model in unseen for job in model.photos.providers)
        if not unseen or (len(self.models) == 1 and not downloads):
            return []
        demands = [model.demand for model in self._to_extract() if model.request.has_card or not model.training]
        return [plan_job("check_models", self.title, {"demands": demands, "stores": paths.stores()}).output]

    def require_space(self) -> None:
        """As far as can be told without loading a model."""
        require_space_for((model.demand for model in self._to_extract() if model.request.has_card), paths.stores())

    def _to_extract(self) -> list[ModelPlan]:
        return [model for model in self.models.values() if not Path(model.extraction.output).exists()]

    def cav_files(self) -> list[str]:
        models = self._extracted.values()
        return [job.output for each in models for job in (*each.concept_jobs.values(), *each.control_jobs.values())]

    @cached_property
    def _extracted(self) -> dict[str, ExtractedModel]:
        """Known only once every model's extraction has finished."""
        return {name: ExtractedModel(model) for name, model in self.models.items()}

    @cached_property
    def _permutations(self) -> int:
        return permutations_for(sum(model.test_count() for model in self._extracted.values()))

    @cached_property
    def gathering_job(self) -> Job:
        models, inputs = {}, []
        for name, model in self._extracted.items():
            plan, similarity = model.plan, model.similarity_job()
            score_files = {key: model.score_job(key, self._permutations).output for key in plan.question.classes}
            models[name] = {
                "source": plan.source_title(),
                "gradient": plan.spec.gradient,
                "extraction_file": plan.extraction.output,
                "score_files": score_files,
                "similarity_file": similarity and similarity.output,
            }
            inputs += [plan.extraction.output, *score_files.values(), *([similarity.output] if similarity else [])]
        return plan_job("gather_scores", self.title, {"models": models, "permutations": self._permutations}, inputs)

    def experiment_job(self, results_name: str) -> Job:
        if results_name not in self._experiment_jobs:
            plan = self.experiments[results_name]
            job = (
                plan.gathering_job(self._extracted, self._permutations)
                if plan.needs_models
                else plan.gathering_job({}, 0)
            )
            self._experiment_jobs[results_name] = job
        return self._experiment_jobs[results_name]

    def tables_job(self, experiment: ExperimentPlan | None = None) -> Job:
        title = f"{self.report.name}/{experiment.name}" if experiment else self.report.name
        results = (experiment or self).results
        pictures = next(iter(self.pictures(experiment.name if experiment else None)), None)
        arguments = {"results": results, "pictures": pictures, "names_photos": self.settings.photos}
        inputs = [results] if self.settings.photos else [results, self.report.withheld]
        return plan_report_job("write_tables", title, arguments | {"withheld": self.report.withheld}, inputs)

    def withholding_job(self) -> Job:
        """Every file of such a report comes after it, so a run for one target clears the whole folder too."""
        return plan_report_job("withhold_photos", self.report.name, {"earlier": self._report_files()}, [])

    def pictures(self, experiment: str | None) -> list[str]:
        """Its folder of pictures, if it has one."""
        return [self.report.pictures(experiment)] if experiment in self._pictured else []

    def figure_job(self, figure: str) -> Job:
        tables, module = [self.tables[name] for name in FIGURES[figure].tables], FIGURES[figure].module or figure
        arguments, code = {"module": module, "tables": tables}, code_digest(f"figures.{module}")
        inputs = [*tables, *self.pictures(FIGURES[figure].experiment)]
        return plan_report_job("draw_figure", f"{self.report.name} {figure}", arguments, inputs, code)

    def report_job(self) -> Job:
        arguments = {
            "answers_file": self.report.answers,
            "settings": self.settings,
            "record_file": f"{self.results}/record.json",
            "note_files": {each.name: f"{each.results}/notes.json" for each in self.experiments.values()},
            "table_files": self.tables,
            "leftovers": self._leftovers(),
            "figures": {name: self.report.figure(name, "png") for name in self.figures},
        }
        return plan_report_job("write_report", self.report.name, arguments, self._report_inputs())

    def _report_files(self) -> list[str]:
        """All that a report's folder may hold."""
        kinds = Experiments.kinds()
        tables = [*paths.CORE_TABLES, *(table for kind in kinds.values() for table in kind.tables), *DERIVED_TABLES]
        return [
            *(self.report.page, self.report.answers),
            *map(self.report.table, tables),
            *(self.report.figure(name, suffix) for name in FIGURES for suffix in paths.FIGURE_SUFFIXES),
            *map(self.report.pictures, kinds),
        ]

    def _leftovers(self) -> list[str]:
        """Those of experiments that are now off."""
        figures = (self.report.figure(name, suffix) for name in self.figures for suffix in paths.FIGURE_SUFFIXES)
        current = {self.report.page, self.report.answers, *self._report_inputs(), *figures}
        return [file for file in self._report_files() if file not in current]

    def _report_inputs(self) -> list[str]:
        results = [self.results, *(each.results for each in self.experiments.values())]
        results += map(self.report.pictures, sorted(self._pictured))
        return [*results, *self.tables.values(), *(self.report.figure(name, "png") for name in self.figures)]
