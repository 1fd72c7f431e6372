"""The contract of an experiment."""

import importlib
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from robust_tcav.experiments.setup import Setup
from robust_tcav.pictures import PICTURE_COLUMNS
from robust_tcav.study.section import Count, Names, Section

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
Rows = Iterator[tuple[str, Row]]  # each with the name of its table
Trials = Annotated[int, Field(ge=2, le=10_000)]

NOTES = "notes"


def note(text: str) -> tuple[str, Row]:
    """Something that the experiment could not do. It is shown during the run and in the report."""
    return NOTES, {"text": text}


class Experiment(Section):
    """Its fields are its settings in a study.

    Reading a study imports every experiment, so an experiment imports slow libraries only when it runs.
    """

    tables: ClassVar[dict[str, list[str]]]  # their columns; `model` and `file` are filled in for it

    @classmethod
    def has_pictures(cls) -> bool:
        return any(column in PICTURE_COLUMNS for columns in cls.tables.values() for column in columns)

    def finish(self, tables: dict[str, "pd.DataFrame"]) -> dict[str, "pd.DataFrame"]:
        """Anything that needs the rows of all its jobs at once."""
        return tables


class Demonstration(Experiment):
    """An experiment on made-up data, which needs no model."""

    @abstractmethod
    def run(self, methods: dict[str, dict[str, Any]]) -> Rows:
        """`methods` has the study's settings for its CAV methods."""


class ModelExperiment(Experiment):
    """An experiment on the study's models. Its first fields narrow it to part of the study."""

    models: Names | None = None
    classes: Names | None = None
    concepts: Names | None = None
    layers: Names | None = None
    methods: Names | None = None


class ScoreExperiment(ModelExperiment):
    """An experiment on how far the scores can be trusted. It works from the store."""

    # A job takes one concept, or all those that share their negatives and so their controls.
    scope: ClassVar[Literal["concept", "negatives"]] = "concept"

    @abstractmethod
    def run(self, setup: Setup) -> Rows:
        """The rows of one job."""


class Sweep(ScoreExperiment):
    """An experiment that changes the training photos of one of the study's runs, the original, and refits it."""

    negative_size: Count | None = None  # default: the smallest
    negative_set: Annotated[int, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0)] = 0


def load_experiment(name: str, settings: dict[str, Any]) -> Experiment:
    """Import one experiment alone, so that editing another does not make its jobs stale."""
    module = importlib.import_module(f"robust_tcav.experiments.{name}")
    kind: type[Experiment] = getattr(module, name.title().replace("_", ""))
    return kind.model_validate(settings)
