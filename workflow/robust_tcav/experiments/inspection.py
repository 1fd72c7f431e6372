"""The contract of an inspection: an experiment that shows what a concept is, or what it does to the model."""

from abc import abstractmethod
from typing import ClassVar, Self

from pydantic import Field, model_validator

from robust_tcav.experiments.base import ModelExperiment, Rows
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.inputs.settings import ImageSets

CAV = ["model", "concept", "layer", "method"]
PHOTO = ["file", "sha256"]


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

    # Left out of the jobs' settings: they get the photos' digests.
    photos: ImageSets = Field(default=[], exclude=True)
    count: int | None = None

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if self.photos and "count" in self.model_fields_set:
            raise ValueError("count is for each class's own photos. Put it inside: photos: {path: FOLDER, count: N}.")
        if self.count and self.count > self.most_photos:
            raise ValueError(f"count is at most {self.most_photos:,} here. Lower it.")
        return self
