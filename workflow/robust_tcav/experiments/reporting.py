"""What an experiment or a demo adds to the report. Every run imports its report.py, which must stay quick to import."""

import importlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table, Tables

UNSTABLE = 0.1  # a score's standard deviation, or its change under a sweep
STEADY = 0.05  # a score's standard error
MOST_GALLERIES = 10  # of an experiment, so that the report can be mailed
PLACE = "“{concept}” for “{class}” at {layer} of {model}"
AVERAGED = "The CAV is the mean of the study's runs at the largest negative size."


@dataclass(frozen=True)
class FigureInfo:
    title: str
    how_to_read: str
    tables: tuple[str, ...] = ()  # the arguments of its draw function; by default the table of the figure's name
    has_photos: bool = False
    section: str | None = None  # of the report; an experiment's figures go in its own


@dataclass(frozen=True)
class Advice:
    title: str
    text: str
    section: str = ""  # of the report, with the evidence; an experiment's advice points to its own


@dataclass(frozen=True)
class Gallery:
    """Photos that an experiment points out: the first rows of tables with `sha256`, `file` and `flagged`."""

    title: str
    rows: dict[str, tuple[Table, str]]  # by heading, with the format of a photo's caption


@dataclass(frozen=True)
class ReportSection:
    question: str
    introduction: str
    table: str | None = None  # the one to show
    columns: dict[str, str] = field(default_factory=dict)  # by heading, a format string over that table's columns
    figures: dict[str, FigureInfo] = field(default_factory=dict)
    advice: Mapping[str, Callable[[Table], Iterable[Advice]]] = field(default_factory=dict)  # by the table it reads
    galleries: Callable[[Tables], Iterable[Gallery]] = lambda tables: ()
    is_answer: bool = False  # it is part of the short answer, so its figures come first and its notes are warnings


def section_of(experiment: str) -> ReportSection:
    section: ReportSection = importlib.import_module(f"robust_tcav.experiments.{experiment}.report").SECTION
    return section


def places(rows: Table, layout: str) -> str:
    """The first few rows in words, as in "a, b and 3 more"."""
    return listed(list(dict.fromkeys(layout.format_map(row) for row in rows.to_dict("records"))), most=6)


def advice_on(rows: Table, layout: str, title: str, action: str, section: str = "") -> list[Advice]:
    """One fact, which holds for these rows, and one action. Nothing where there are no rows."""
    return [Advice(title, f"This holds for {places(rows, layout)}. {action}", section)] if len(rows) else []


def view_figure(title: str, change: str) -> FigureInfo:
    how_to_read = (
        "The photos are drawn in the plane of the two CAVs (arrows), with their decision boundaries (lines). A title "
        "gives the angle between them. The figure shows the middle layer, and the table has the others."
    )
    return FigureInfo(title, f"{change} {how_to_read}")
