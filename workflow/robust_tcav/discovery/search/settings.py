from typing import ClassVar, Self

from pydantic import Field, model_validator

from robust_tcav.images.settings import Images
from robust_tcav.steps.base import PHOTO, ModelStep, StreamedImages

DETECTOR = ["model", "concept", "layer"]
MOST_PHOTOS = 1_000_000


class SearchSettings(ModelStep):
    """The images of a large set that show each concept."""

    long_tables: ClassVar = ("search",)
    tables: ClassVar = {
        "search": [*DETECTOR, *PHOTO, "subset", "presence", "shows", "x", "y"],
        "search_shares": [
            *(*DETECTOR, "subset", "photos", "showing", "share"),
            *("decides", "detected", "detector_auc", "threshold", "hit_rate", "false_alarm_rate"),
        ],
        "search_examples": [*DETECTOR, "kind", *PHOTO, "presence", "shows", "picture"],
    }

    photos: Images = Field(exclude=True)  # its jobs get the images' digests
    by: str | None = None  # the column of their table that holds the label

    def streamed_images(self) -> StreamedImages:
        return StreamedImages("photos", self.photos, MOST_PHOTOS, self.by)

    @model_validator(mode="after")
    def _check_column(self) -> Self:
        if self.by and not self.photos.has_rows:
            raise ValueError("by names a column, so photos must be a table. Without it, shares go by subfolder.")
        return self
