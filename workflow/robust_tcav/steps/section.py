"""What a step adds to the report. Every run imports each step's report.py, which must stay quick to import."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table, Tables
from robust_tcav.steps.cards import Card


@dataclass(frozen=True)
class FigureInfo:
    title: str
    how_to_read: str
    tables: tuple[str, ...] = ()  # the arguments of its draw function; by default the table of the figure's name
    has_photos: bool = False
    is_inlined: bool = True  # else cards show the same in the report
    section: str | None = None  # of the report; an experiment's figures go in its own


@dataclass(frozen=True)
class Advice:
    title: str
    text: str
    section: str = ""  # of the report, with the evidence; an experiment's advice points to its own


@dataclass(frozen=True)
class Gallery:
    """Images that an experiment points out: the first rows of tables with `sha256`, `file` and `flagged`."""

    title: str
    rows: dict[str, tuple[Table, str]]  # by heading, with the format of an image's caption


@dataclass(frozen=True)
class NewModel:
    """How a model that a step made fares in the release check."""

    result: str | None  # None where the original is kept
    text: str
    file: str | None = None


@dataclass(frozen=True)
class AnswerPart:
    """What a step adds to the short answer. Its functions take the tables, and the report's folder."""

    lines: Callable[[Tables, str], Iterable[str]]  # from one model's rows
    chapter: Literal["find", "fix"]  # of the report
    json_key: str  # of the section's table, in answers.json
    noun: str = "line"  # for those that the terminal leaves out
    cards: Callable[[Tables, str], Iterable[Card]] | None = None  # in the report, they replace the lines
    new_model: Callable[[Tables, str], NewModel] | None = None  # from one model's rows
    next_step: Callable[[Tables, str], str | None] = lambda tables, folder: None


@dataclass(frozen=True)
class ReportSection:
    question: str
    introduction: str
    table: str | None = None  # the one to show
    columns: dict[str, str] = field(default_factory=dict)  # by heading, a format string over that table's columns
    figures: dict[str, FigureInfo] = field(default_factory=dict)
    advice: Mapping[str, Callable[[Table], Iterable[Advice]]] = field(default_factory=dict)  # by the table it reads
    galleries: Callable[[Tables], Iterable[Gallery]] = lambda tables: ()
    answer: AnswerPart | None = None  # with one, its figures come first and its notes are warnings


def places(rows: Table, layout: str) -> str:
    """The first few rows in words, as in "a, b and 3 more"."""
    return listed(list(dict.fromkeys(layout.format_map(row) for row in rows.to_dict("records"))), most=6)
