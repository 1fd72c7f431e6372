from typing import ClassVar, Self

from pydantic import Field, model_validator

from robust_tcav.experiments.base import PHOTO, ModelExperiment
from robust_tcav.inputs.settings import Images

DETECTOR = ["model", "concept", "layer"]
MOST_PHOTOS = 1_000_000


class Search(ModelExperiment):
    """The photos of a large set that show each concept. stages/searching.py finds them."""

    long_tables: ClassVar = ("search",)
    tables: ClassVar = {
        "search": [*DETECTOR, *PHOTO, "subset", "presence", "shows", "x", "y"],
        "search_shares": [
            *(*DETECTOR, "subset", "photos", "showing", "share"),
            *("decides", "detected", "detector_auc", "threshold", "hit_rate", "false_alarm_rate"),
        ],
        "search_examples": [*DETECTOR, "kind", *PHOTO, "presence", "shows", "picture"],
    }

    photos: Images = Field(exclude=True)  # its jobs get the photos' digests
    by: str | None = None  # the column of their table that holds the label

    @model_validator(mode="after")
    def _check_column(self) -> Self:
        if self.by and not self.photos.has_rows:
            raise ValueError("by names a column, so photos must be a table. Without it, shares go by subfolder.")
        return self
