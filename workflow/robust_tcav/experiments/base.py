"""The contract of an experiment. Choose a base class by what it works on.

ScoreExperiment  stored activations, gradients and CAVs
Sweep            the same, to refit one CAV with other training images
Inspection       one model's CAVs, images and network
Simulation       made-up data
"""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from robust_tcav.core.settings import Count
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.images.settings import ImageSets
from robust_tcav.steps.base import ModelStep, Rows, Step, note

# An experiment finds all that it needs here.
__all__ = ["Inspection", "PhotoInspection", "Rows", "ScoreExperiment", "Simulation", "Sweep", "note"]

Trials = Annotated[int, Field(ge=2, le=10_000)]


class Simulation(Step):
    """An experiment on made-up data, which needs no model."""

    @abstractmethod
    def run(self, methods: dict[str, dict[str, Any]]) -> Rows:
        """`methods` has the study's settings for its CAV methods."""


class ScoreExperiment(ModelStep):
    """An experiment on how far the scores can be trusted. It works from the store."""

    # A job takes one concept, or all those that share their negatives and so their controls.
    scope: ClassVar[Literal["concept", "negatives"]] = "concept"

    @abstractmethod
    def run(self, data: ConceptData) -> Rows:
        """The rows of one job."""


class Sweep(ScoreExperiment):
    """An experiment that changes the training images of one of the study's runs, the original, and refits it."""

    negative_size: Count | None = None  # default: the smallest
    negative_set: Annotated[int, Field(ge=0)] = 0
    seed: Annotated[int, Field(ge=0)] = 0


class Inspection(ModelStep):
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
    needs_gradients: ClassVar[bool] = False  # the classes', at those images
    takes_random_photos: ClassVar[bool] = False  # in place of the classes' own

    # Left out of the jobs' settings: they get the images' digests.
    photos: ImageSets = Field(default=[], exclude=True)
    count: int | None = None

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if self.photos and "count" in self.model_fields_set:
            raise ValueError("this count applies only without photos. Write photos: {path: FOLDER, count: N}.")
        if self.count and self.count > self.most_photos:
            raise ValueError(f"count is at most {self.most_photos:,} here. Lower it.")
        return self
