"""What a study's results came from."""

from typing import Any

from pydantic import BaseModel

from robust_tcav.images.image import InputImage
from robust_tcav.reliance.thresholds import ThresholdsByModel
from robust_tcav.steps.record import ModelRecord


class Settings(BaseModel):
    name: str
    study_file: str
    study_text: str
    versions: dict[str, str]  # of what planned the jobs, which conda mode keeps apart from what ran them
    overrides: dict[str, Any]
    photos: bool  # whether they and their names may be shown
    scans: bool = False  # whether those may be shown that may have text burned in
    seed: int
    methods: dict[str, dict[str, Any]]
    seeds: int
    test_fraction: float
    thresholds: ThresholdsByModel
    unconfirmed: dict[str, str | None] = {}  # by model: its revision, if the hub could not be asked for a newer one


class Origin(BaseModel):
    """Kept with the tables. It leaves out the study's text, so that editing a comment remakes only the report."""

    permutations: int
    versions: dict[str, str]
    models: dict[str, ModelRecord]


class Record(Origin):
    settings: Settings

    def withholds(self, image: InputImage) -> bool:
        return not self.settings.scans and image.may_show_text
