from collections.abc import Collection
from typing import Annotated, ClassVar, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from robust_tcav.core.tables import Tables
from robust_tcav.images.class_folders import OR_A_FOLDER
from robust_tcav.images.settings import Images
from robust_tcav.steps.base import PHOTO, ImageRequest, ModelStep

FOLDER = "models"  # within a report
ESTIMATES = [f"{side}{end}" for side in ("before", "after", "change") for end in ("", "_low", "_high")]

TEST_SET = "test: "  # before a label, among the step's images

# The measures. Each pixel test gives two more: its name with " answers" or " log-odds" after it.
ACCURACY, MEAN_ACCURACY = "accuracy", "mean accuracy"
TEST_CLASS, TEST_ACCURACY = "test accuracy", "mean test accuracy"
GROUP, WORST_GROUP, MEAN_GROUP = "group accuracy", "worst group", "mean group accuracy"
REMOVED, EXPECTED, OTHER = "removed reliance", "expected reliance", "other reliance"
SAME_ANSWER = "other answers kept"
RELEASE, WORKS, NOT_SAVED = "release check", "new fault", "not saved"  # these have no numbers
ONLY_ADDED = "only the stamp or the edit was tested"  # a reason, for a concept whose real cue was not


class RepairSettings(ModelStep):
    """A copy of each model that does without some concepts."""

    is_own_section: ClassVar = True
    saves_models: ClassVar = True
    long_tables: ClassVar = ("repair_photos",)
    tables: ClassVar = {
        "repair": [
            *("model", "measure", "class", "concept", "shows", "layer", "photos", *ESTIMATES),
            *(
                "evidence",
                "share_before",
                "share_after",
                "share_after_high",
                "finding_before",
                "finding_after",
                "reason",
            ),
        ],
        "repair_photos": [
            *("model", "class", *PHOTO, "edit", "concept"),
            *(f"{key}_{side}" for key in ("label", "log_odds") for side in ("before", "after")),
        ],
        "repair_trials": [
            *("model", "repair_method", "layer", "rank", "learning_rate", "steps", "error", "effect"),
            *("saved_as", "weights_saved_as"),
        ],
    }

    classes: SkipJsonSchema[None] = Field(None, exclude=True)
    methods: SkipJsonSchema[None] = Field(None, exclude=True)
    train: Annotated[dict[str, Images], OR_A_FOLDER] = Field(
        default={}, exclude=True
    )  # by label; its jobs get the images' digests
    test: Annotated[dict[str, Images], OR_A_FOLDER] = Field(
        default={}, exclude=True
    )  # by label; the shortcut does not hold in these
    photos: Annotated[int, Field(ge=10, le=100_000)] = 1000  # of a label, at most
    method: Literal["constrain", "erase"] = "constrain"
    rank: Annotated[int, Field(ge=1, le=1024)] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None  # as a share of a weight's usual size
    max_steps: Annotated[int, Field(ge=1, le=1_000_000)] = 200
    batch_size: Annotated[int, Field(ge=2, le=4096)] = 32

    @classmethod
    def known_keys(cls) -> list[str]:
        return [key for key in super().known_keys() if key not in ("classes", "methods")]

    def labelled_images(self) -> dict[str, ImageRequest]:
        requests = {label: ImageRequest(f"train.{label}", images, self.photos) for label, images in self.train.items()}
        for label, images in self.test.items():
            requests[TEST_SET + label] = ImageRequest(f"test.{label}", images, self.photos)
        return requests

    def files_kept(self, tables: Tables) -> Collection[str]:
        return set(tables["repair_trials"][["saved_as", "weights_saved_as"]].stack())

    def require_complete(self) -> None:
        if not self.concepts:
            raise ValueError("repair.concepts: name the concepts to take out, as in concepts: [logo].")
        if len(self.train) < 2:
            raise ValueError(
                "repair.train: give training images for at least two labels, as in train: {sea: photos/train/sea, "
                "sky: photos/train/sky}."
            )
