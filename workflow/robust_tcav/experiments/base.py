"""The contract of an experiment. Choose a base class by what it works on.

ScoreExperiment  stored activations, gradients and CAVs
Sweep            the same, to refit one CAV with other training photos
Inspection       one model's CAVs, photos and network
Simulation       made-up data

discover, search and repair are ModelExperiments with stages of their own.
"""

import importlib
from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from robust_tcav.core.settings import Count, Names, Section
from robust_tcav.core.tables import PICTURE_COLUMNS, Table
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.inputs.settings import Images, ImageSets
from robust_tcav.scores.columns import Row

Rows = Iterator[tuple[str, Row]]  # each with the name of its table
Trials = Annotated[int, Field(ge=2, le=10_000)]

NOTES = "notes"
# The columns that name a CAV, and a photo.
CAV = ["model", "concept", "layer", "method"]
PHOTO = ["file", "sha256"]


def note(text: str) -> tuple[str, Row]:
    """Something that the experiment could not do. It is shown during the run and in the report."""
    return NOTES, {"text": text}


class Experiment(Section):
    """Its fields are its settings in a study.

    Reading a study imports every experiment, so an experiment imports slow libraries only when it runs.
    """

    tables: ClassVar[dict[str, list[str]]]  # their columns; `model` and `file` are filled in for it
    long_tables: ClassVar[tuple[str, ...]] = ()  # those that the report must not read, to keep its memory flat

    @classmethod
    def has_pictures(cls) -> bool:
        return any(column in PICTURE_COLUMNS for columns in cls.tables.values() for column in columns)

    def finish(self, tables: dict[str, Table]) -> dict[str, Table]:
        """Anything that needs the rows of all its jobs at once."""
        return tables


class Simulation(Experiment):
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

    needs_concepts: ClassVar[bool] = True
    # Its settings whose keys name a layer or a concept, which the study then checks.
    keyed_by: ClassVar[dict[str, Literal["layer", "concept"]]] = {}

    def spare_needed(self, sets: int, sizes: list[int]) -> int:
        """How many photos it needs from a pool beyond the negative sets. They come as `data.spare`."""
        return 0

    def noise_needed(self) -> int:
        """How many noise images it needs in the store. They come as `data.noise`."""
        return 0

    def photos_to_add(self, concept: str) -> list[tuple[str, Images]]:
        """Further photos for a concept, each set with its key in the settings. They come as `data.added`."""
        return []


class ScoreExperiment(ModelExperiment):
    """An experiment on how far the scores can be trusted. It works from the store."""

    # A job takes one concept, or all those that share their negatives and so their controls.
    scope: ClassVar[Literal["concept", "negatives"]] = "concept"

    @abstractmethod
    def run(self, data: ConceptData) -> Rows:
        """The rows of one job."""


class Sweep(ScoreExperiment):
    """An experiment that changes the training photos of one of the study's runs, the original, and refits it."""

    negative_size: Count | None = None  # default: the smallest
    negative_set: Annotated[int, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0)] = 0


class Inspection(ModelExperiment):
    """One job takes a whole model. Unless `methods` says otherwise, it uses `mean`, or else the study's first."""

    needs_cavs: ClassVar[bool] = True
    needs_network: ClassVar[bool] = False
    needs_categories: ClassVar[bool] = False
    needs_rivals: ClassVar[bool] = False  # the other concepts of a category, even those that no class asks about

    @abstractmethod
    def run(self, model: ModelData) -> Rows:
        """The rows of one model."""


class PhotoInspection(Inspection):
    """It looks at the `photos` that the study names, or else at `count` of each class's own."""

    most_photos: ClassVar[int]  # in a set
    needs_gradients: ClassVar[bool] = False  # the classes', at those photos
    takes_random_photos: ClassVar[bool] = False  # in place of the classes' own

    # Left out of the jobs' settings: they get the photos' digests.
    photos: ImageSets = Field(default=[], exclude=True)
    count: int | None = None

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if self.photos and "count" in self.model_fields_set:
            raise ValueError("this count applies only without photos. Write photos: {path: FOLDER, count: N}.")
        if self.count and self.count > self.most_photos:
            raise ValueError(f"count is at most {self.most_photos:,} here. Lower it.")
        return self


def experiment_class(name: str) -> type[Experiment]:
    """Imported by name, so that editing one experiment does not rerun the others."""
    module = importlib.import_module(f"robust_tcav.experiments.{name}.experiment")
    kind: type[Experiment] = getattr(module, name.title().replace("_", ""))
    return kind
