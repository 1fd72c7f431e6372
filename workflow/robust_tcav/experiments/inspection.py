"""The contract of an inspection: an experiment that shows what a concept is, or what it does to the model."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, model_validator

from robust_tcav.experiments.experiment import ModelExperiment, Rows
from robust_tcav.experiments.scene import Scene
from robust_tcav.study.images import Images
from robust_tcav.study.section import as_list

CAV = ["model", "concept", "layer", "method"]
PHOTO = ["file", "sha256"]


class Inspection(ModelExperiment):
    """One job takes a whole model. Unless `methods` says otherwise, it uses `mean`, or else the study's first."""

    needs_cavs: ClassVar[bool] = True
    needs_network: ClassVar[bool] = False

    @abstractmethod
    def run(self, scene: Scene) -> Rows:
        """The rows of one model."""


class PhotoInspection(Inspection):
    """It looks at the `photos` that the study names, or else at `count` of each class's own."""

    most_photos: ClassVar[int]  # in a set
    needs_gradients: ClassVar[bool] = False  # the classes', at those photos

    # Left out of the jobs' settings: they get the photos' digests.
    photos: Annotated[list[Images], BeforeValidator(as_list)] = Field(default=[], exclude=True)
    count: int | None = None

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if self.photos and "count" in self.model_fields_set:
            raise ValueError("count is for each class's own photos. Put it inside: photos: {path: FOLDER, count: N}.")
        if self.count and self.count > self.most_photos:
            raise ValueError(f"count is at most {self.most_photos:,} here. Lower it.")
        return self
