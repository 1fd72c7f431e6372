from typing import Annotated, ClassVar, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from robust_tcav.images.settings import Images
from robust_tcav.steps.base import PHOTO, ImageRequest, ModelStep

FOLDER = "models"  # within a report
ESTIMATES = [f"{side}{end}" for side in ("before", "after", "change") for end in ("", "_low", "_high")]

# The measures. The tests of a cue are "stamp", "edit", "cover" and "pair", with " answers" or " log-odds" after them.
ACCURACY, MEAN_ACCURACY = "accuracy", "mean accuracy"
GROUP, WORST_GROUP, MEAN_GROUP = "group accuracy", "worst group", "mean group accuracy"
EXPECTED, REMOVED, SAME_ANSWER = "expected reliance", "removed reliance", "other answers kept"


class RepairSettings(ModelStep):
    """A copy of each model that does without some concepts."""

    is_own_section: ClassVar = True
    saves_models: ClassVar = True
    long_tables: ClassVar = ("repair_photos",)
    tables: ClassVar = {
        "repair": ["model", "measure", "class", "concept", "shows", "layer", "photos", *ESTIMATES],
        "repair_photos": [
            *("model", "class", *PHOTO, "edit", "concept"),
            *(f"{key}_{side}" for key in ("label", "log_odds") for side in ("before", "after")),
        ],
        "repair_trials": ["model", "repair_method", "layer", "rank", "learning_rate", "steps", "error", "saved_as"],
    }

    classes: SkipJsonSchema[None] = Field(None, exclude=True)
    methods: SkipJsonSchema[None] = Field(None, exclude=True)
    train: dict[str, Images] = Field(default={}, exclude=True)  # by label; its jobs get the photos' digests
    photos: Annotated[int, Field(ge=10, le=100_000)] = 1000  # of a label, at most
    method: Literal["erase", "constrain"] = "erase"
    rank: Annotated[int, Field(ge=1, le=1024)] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None  # as a share of a weight's usual size
    max_steps: Annotated[int, Field(ge=1, le=1_000_000)] = 300
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 32

    @classmethod
    def known_keys(cls) -> list[str]:
        return [key for key in super().known_keys() if key not in ("classes", "methods")]

    def labelled_images(self) -> dict[str, ImageRequest]:
        return {label: ImageRequest(f"train.{label}", images, self.photos) for label, images in self.train.items()}

    def require_complete(self) -> None:
        if not self.concepts:
            raise ValueError("repair.concepts: name the concepts to take out, as in concepts: [logo].")
        if len(self.train) < 2:
            raise ValueError(
                "repair.train: give training photos for at least two labels, as in train: {sea: photos/train/sea, "
                "sky: photos/train/sky}."
            )
