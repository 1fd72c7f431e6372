"""What the scoring of one class is given."""

from pydantic import BaseModel

from robust_tcav.backends.outputs import GradientKind, Head
from robust_tcav.images.design import Comparison


class Scoring(BaseModel):
    """What one class of one model is scored on. Images are given by their digests."""

    layers: list[str]
    label: int
    gradient: GradientKind
    head: Head
    class_photos: list[str]
    cav_photos: list[str]
    comparisons: dict[str, Comparison]  # by the name of the controls
    audited: dict[str, tuple[list[str], list[str]]]  # by concept: its images and its negatives
    permutations: int
    seed: int
