"""The files that a study can be asked for."""

from collections.abc import Sequence
from pathlib import Path

from robust_tcav.figures.catalogue import FIGURES, figures_for
from robust_tcav.messages import StudyError, suggest
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.derived import derived_tables
from robust_tcav.study.schema import Study


def check_targets(targets: Sequence[str], study: Study) -> None:
    """Catch a slip in the name of a report's file. Other targets, such as rules, are Snakemake's to judge."""
    report = paths.ReportPaths(study.name)
    tables = {*paths.CORE_TABLES, *(table for figure in FIGURES.values() for table in figure.tables)}
    owners = {table: name for name, kind in study.experiments.kinds().items() for table in kind.tables}
    needs: dict[str, list[str]] = {report.page: [], report.answers: []}
    needs |= {report.table(table): [table] for table in sorted(tables | owners.keys())}
    for name, figure in FIGURES.items():
        needs |= {report.figure(name, suffix): list(figure.tables) for suffix in paths.FIGURE_SUFFIXES}
    for target in targets:
        if Path(target).suffix in {Path(file).suffix for file in needs} and str(Path(target)) not in needs:
            raise StudyError(f"unknown target '{target}'. {suggest(target, needs)}")
        name = Path(target).stem
        if name == "expectations" and name not in derived_tables(study):
            raise StudyError(f"{target} needs a class with expects or rejects. Add one to the study.")
        if (
            Path(target).parent.name == "figures"
            and name in FIGURES
            and name not in figures_for(tables, study.report.photos)
        ):
            raise StudyError(f"{target} shows photos, which the study withholds. Remove report: {{photos: false}}.")
        for owner in filter(None, map(owners.get, needs.get(str(Path(target)), []))):
            if owner not in study.experiments.chosen():
                raise StudyError(
                    f"{target} comes from an experiment that is off. Add experiments: {{{owner}: {{}}}} to the study."
                )


def list_figures(study: Study) -> str:
    report, chosen = paths.ReportPaths(study.name), study.experiments.chosen()
    tables = {*paths.CORE_TABLES, *derived_tables(study), *(name for each in chosen.values() for name in each.tables)}
    titles = {report.figure(name, "png"): FIGURES[name].title for name in figures_for(tables, study.report.photos)}
    width = max(map(len, titles))
    lines = [f"{target:{width}}  {title}" for target, title in titles.items()]
    lines += ["", "Give one to `robust-tcav run` after the study, also as .svg or .pdf."]
    if off := [name for name in study.experiments.kinds() if name not in chosen]:
        lines.append(f"More come with the experiments {', '.join(off)}.")
    return "\n".join(lines)
