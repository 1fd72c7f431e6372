"""The rows of the experiment's tables."""

from typing import TypedDict

from robust_tcav.experiments.rows import CavKeys, InSet, OfClass, OfImage, Picture


class NudgeKeys(InSet, OfClass):
    """The set whose images are nudged, and the class that they are nudged into."""


class NudgeRow(NudgeKeys, OfImage):
    was: str  # the model's answer before
    is_taken: bool
    steps: int
    largest_change: int
    log_odds_before: float
    log_odds: float
    photo: bool
    picture: Picture | None


class ImageRow(CavKeys, NudgeKeys):
    kind: str
    sha256: str
    presence: float
    alignment: float


class Auc(TypedDict):
    auc: float
    auc_low: float
    auc_high: float


class _Source(TypedDict):
    """A measure of the whole model has no concept or layer."""

    concept: str | None
    layer: str | None
    method: str


class _Measure(_Source, NudgeKeys):
    measure: str
    real_photos: int
    nudged_photos: int
    # Its means, or NaN where it has none
    real: float
    original: float
    nudged: float
    # Of the alignment: the share of the images in which it is positive
    real_score: float
    nudged_score: float


class SeparationRow(_Measure, Auc):
    pass
