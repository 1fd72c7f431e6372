"""The files of a study's report, and the jobs that make them from its results."""

from pathlib import Path
from typing import Any

from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import demo_of
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.jobs import Job, plan_report_job
from robust_tcav.reliance.columns import RELIANCE_TABLES
from robust_tcav.report.catalogue import DRAWN_IN, FIGURES, figures_for
from robust_tcav.report.record import Settings
from robust_tcav.study.experiments import KINDS
from robust_tcav.study.schema import Study
from robust_tcav.study.steps import STEPS

DEMO_TABLES = {table: (name, entry) for name in DEMOS for table, entry in demo_of(name).tables.items()}
EXPERIMENT_OF = {table: name for name, kind in KINDS.items() for table in kind.tables}
ALL_TABLES = [
    *paths.CORE_TABLES,
    "ranking",
    *RELIANCE_TABLES,
    *EXPERIMENT_OF,
    "accuracy_by_category",
    *DEMO_TABLES,
    "expectations",
]


def tables_of(study: Study) -> list[str]:
    questions = study.questions()
    tables = [
        *(["ranking"] if "reliance" in study.reliance_tables() else []),
        *study.reliance_tables(),
        *paths.CORE_TABLES,
    ]
    tables += (table for step in study.chosen_steps().values() for table in step.tables)
    if any(question.categories for question in questions):
        tables.append("accuracy_by_category")
    for table, (demo, entry) in DEMO_TABLES.items():
        if set(entry.tables) <= set(tables) and (study.report.photos or not entry.pictures) and _known_to(demo, study):
            tables.append(table)
    if any(target.expectations for question in questions for target in question.classes.values()):
        tables.append("expectations")
    return tables


def figures_of(study: Study) -> list[str]:
    """Without concepts, the tables of scores have no rows to draw."""
    has_concepts = any(question.concepts for question in study.questions())
    tables = [table for table in tables_of(study) if has_concepts or table not in paths.CORE_TABLES]
    return figures_for(tables, study.report.photos)


def _known_to(demo: str, study: Study) -> dict[str, dict[str, Any]]:
    """By trained network."""
    known = {}
    for question in study.questions():
        concepts = {name: {key: question.concepts[key] for key in keys} for name, keys in question.concepts_of.items()}
        asked = {name: (target, concepts[name]) for name, target in question.classes.items()}
        if (train := study.models[question.model].train) and (facts := demo_of(demo).known_of(train, asked)):
            known[question.model] = facts
    return known


class ReportPlan(paths.ReportPaths):
    def __init__(
        self,
        study: Study,
        settings: Settings,
        results: str,
        further_results: dict[str, str],
        saved: dict[str, list[str]],
    ) -> None:
        """The results are the folders under data/ that the tables are copied from: the further ones by experiment.

        `saved` has, by experiment, the other files that it may put in the report.
        """
        super().__init__(study.name)
        self._study = study
        self._settings = settings
        self._results = results
        self._saved = saved
        self._further = further_results
        self._experiments = {name: folder for name, folder in further_results.items() if name in KINDS}
        self.note_files = {name: Path(results, "notes.json") for name, results in self._experiments.items()}
        self.record = f"{results}/record.json"
        self.tables = {name: self.table(name) for name in tables_of(study)}
        self.figures = {name: self.figure(name, "png") for name in figures_of(study)}
        self.demo_tables = {table: entry for table, (_, entry) in DEMO_TABLES.items() if table in self.tables}
        self.clearing = [] if study.report.photos else [self.withheld]  # every other file of the report comes after it
        self.reliance_tables = self.tables_among(*RELIANCE_TABLES)
        self.ranking_inputs = self.tables_among("reliance", "effects", "gaps")
        self.judging_inputs = self.tables_among("reliance", "effects", "gaps", "ranking", "summary")

    def tables_among(self, *names: str) -> dict[str, str]:
        return {name: self.tables[name] for name in names if name in self.tables}

    def pictures_of(self, *experiments: str | None) -> list[str]:
        """The folders of those that have one."""
        shown = [name for name in self._experiments if self._settings.photos and KINDS[name].has_pictures()]
        return [self.pictures(name) for name in shown if name in experiments]

    def tables_job(self, experiment: str | None = None) -> Job:
        arguments = {
            "results": self._further[experiment] if experiment else self._results,
            "pictures": next(iter(self.pictures_of(experiment)), None),
            "names_photos": self._settings.photos,
            "withheld": self.withheld,
            "saved": self._saved.get(experiment or "", []),
        }
        return plan_report_job("write_tables", f"{self.name}/{experiment}" if experiment else self.name, arguments)

    def accuracy_job(self) -> Job:
        files = {f"{name}_file": self.table(name) for name in ("summary", "scores", "controls")}
        categories = {question.model: question.categories for question in self._study.questions()}
        return plan_report_job("group_accuracy", self.name, files | {"categories": categories})

    def ranking_job(self) -> Job:
        arguments = {"table_files": self.ranking_inputs, "thresholds": self._settings.thresholds}
        return plan_report_job("rank_concepts", self.name, arguments)

    def expectations_job(self) -> Job:
        arguments = {"table_files": self.judging_inputs, "thresholds": self._settings.thresholds}
        return plan_report_job("judge_expectations", self.name, arguments)

    def demo_job(self, table: str, networks: dict[str, str]) -> Job:
        """`networks` has each trained one's folder."""
        demo, entry = DEMO_TABLES[table]
        known = {name: (networks[name], facts) for name, facts in _known_to(demo, self._study).items()}
        arguments = {"demo": demo, "rule": entry.rule, "tables": [*map(self.table, entry.tables)], "networks": known}
        return plan_report_job("derive_demo_table", f"{self.name} {table}", arguments, f"demos.{demo}.truth")

    def figure_job(self, figure: str) -> Job:
        arguments = {"module": DRAWN_IN[figure], "tables": [*map(self.table, FIGURES[figure].tables)]}
        return plan_report_job("draw_figure", f"{self.name} {figure}", arguments, DRAWN_IN[figure])

    def withholding_job(self) -> Job:
        return plan_report_job("withhold_photos", self.name, {"earlier": self._possible_files()})

    def page_job(self) -> Job:
        figures = (self.figure(name, suffix) for name in self.figures for suffix in paths.FIGURE_SUFFIXES)
        current = {
            self.page,
            self.answers,
            self.answers_json,
            *self.tables.values(),
            *figures,
            *self.pictures_of(*KINDS),
        }
        arguments = {
            "answers_file": self.answers,
            "json_file": self.answers_json,
            "reliance_results": self._further.get("reliance"),
            "settings": self._settings,
            "record_file": self.record,
            "note_files": self.note_files,
            "table_files": self.tables,
            "long_tables": [table for name in self._experiments for table in KINDS[name].long_tables],
            "leftovers": [file for file in self._possible_files() if file not in current],
            "figures": self.figures,
        }
        texts = [f"report.{template.stem}" for template in paths.PACKAGE.glob("report/*.html")]
        texts += [f"{STEPS[name].package}.report" for name in self._experiments]
        texts += [f"demos.{name}.report" for name in DEMOS]
        return plan_report_job("write_report", self.name, arguments, *texts)

    def _possible_files(self) -> list[str]:
        figures = (self.figure(name, suffix) for name in FIGURES for suffix in paths.FIGURE_SUFFIXES)
        return [
            self.page,
            self.answers,
            self.answers_json,
            *map(self.table, ALL_TABLES),
            *figures,
            *map(self.pictures, KINDS),
        ]
