"""Every figure, by the name of its file. A study gets those whose tables it has."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from robust_tcav.audit import report as audit_report
from robust_tcav.demos import DEMOS
from robust_tcav.demos.base import report_of
from robust_tcav.reliance import report as reliance_report
from robust_tcav.steps.section import FigureInfo
from robust_tcav.study.steps import STEPS, section_of
from robust_tcav.tcav import report as tcav_report

FIGURES: dict[str, FigureInfo] = {}  # in the order of the report
DRAWN_IN: dict[str, str] = {}  # the module of each


def _add(package: str, figures: Mapping[str, FigureInfo], section: str | None = None) -> None:
    for name, figure in figures.items():
        FIGURES[name] = replace(figure, tables=figure.tables or (name,), section=figure.section or section)
        DRAWN_IN[name] = f"{package}.figures"


_add("reliance", reliance_report.FIGURES)
_add("audit", audit_report.FIGURES)
for demo in DEMOS:
    if demo_report := report_of(demo):
        _add(f"demos.{demo}", demo_report.figures)
_add("tcav", tcav_report.FIGURES)
for step, code in STEPS.items():
    _add(code.package, section_of(step).figures, section=step)


def figures_for(tables: Collection[str], photos: bool) -> list[str]:
    possible = [name for name, figure in FIGURES.items() if set(figure.tables) <= set(tables)]
    return [name for name in possible if photos or not FIGURES[name].has_photos]
