"""The files that a study can be asked for."""

from collections.abc import Sequence
from pathlib import Path

from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.report import ALL_TABLES, EXPERIMENT_OF, figures_of, tables_of
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.study.experiments import KINDS
from robust_tcav.study.schema import Study

NO_FIGURES = "This study has no figures: it has no concepts, and it withholds its images."
NEEDS = {
    "expectations": "a class with expects or rejects. Add one to the study",
    "stamp": "a concept with a stamp. Add one to the study",
    **dict.fromkeys(
        ("reliance", "ranking", "effects", "gaps"),
        "reliance, which is turned off. Remove reliance: false from the study",
    ),
}


def check_targets(targets: Sequence[str], study: Study, has_own_rules: bool) -> None:
    """Catch a slip in the name of a report's file. Other targets, such as rules, are Snakemake's to judge."""
    report = paths.ReportPaths(study.name)
    photos = study.report.photos
    needs: dict[str, list[str]] = {report.page: [], report.answers: [], report.answers_json: []}
    needs |= {report.table(table): [table] for table in sorted(ALL_TABLES)}
    for name, figure in FIGURES.items():
        needs |= {report.figure(name, suffix): list(figure.tables) for suffix in paths.FIGURE_SUFFIXES}
    for target in targets:
        is_ours = not has_own_rules and Path(target).suffix in {Path(file).suffix for file in needs}
        is_ours &= Path(target).suffix != ".json" or target.startswith("reports")  # data/ has JSON files too
        if is_ours and str(Path(target)) not in needs:
            raise StudyError(f"unknown target '{target}'. {suggest(target, needs)}")
        name = Path(target).stem
        is_figure = Path(target).parent.name == "figures" and name in FIGURES
        if not any(question.concepts for question in study.questions()) and (
            name in NEEDS or (is_figure and not FIGURES[name].section)
        ):
            raise StudyError(f"{target} needs a concept. Add one to the study.")
        if name in NEEDS and name not in tables_of(study):
            raise StudyError(f"{target} needs {NEEDS[name]}.")
        if is_figure and FIGURES[name].has_photos and not photos:
            raise StudyError(f"{target} shows images, which the study withholds. Remove report: {{photos: false}}.")
        for owner in filter(None, map(EXPERIMENT_OF.get, needs.get(str(Path(target)), []))):
            if owner in study.chosen_steps():
                continue
            if KINDS[owner].is_own_section:
                raise StudyError(f"{target} needs a {owner}. Add the section {owner} to the study.")
            raise StudyError(f"{target} needs an experiment. Add experiments: {{{owner}: {{}}}} to the study.")


def list_figures(study: Study) -> str:
    report = paths.ReportPaths(study.name)
    chosen = study.chosen_steps()
    titles = {report.figure(name, "png"): FIGURES[name].title for name in figures_of(study)}
    width = max(map(len, titles), default=0)
    lines = [f"{target:{width}}  {title}" for target, title in titles.items()]
    lines += ["", "Give one to `robust-tcav run` after the study, also as .svg or .pdf."] if titles else [NO_FIGURES]
    if off := [name for name, kind in KINDS.items() if name not in chosen and not kind.is_own_section]:
        lines.append(f"More come with the experiments {', '.join(off)}.")
    return "\n".join(lines)
