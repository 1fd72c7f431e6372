"""The rows of the experiment's tables."""

from robust_tcav.experiments.rows import CavKeys, InSet, OfClass, OfImage


class PushKeys(CavKeys):
    is_control: bool
    control: str
    set: str


class ImageRow(PushKeys, OfClass, OfImage):
    alpha: float
    probability: float
    predicted: str


class SummaryRow(PushKeys, OfClass):
    alpha: float
    probability: float  # the mean
    share: float  # of the images that are taken for the class


class TakeoverRow(PushKeys):
    """The winner is the commonest answer at the largest α."""

    unit: float  # the length of a push by α = 1
    concept_alpha: float  # from the negatives' mean to the concept's
    alpha: float
    photos: int
    winner: str
    already: int
    taken: int
    mean_alpha: float  # at which an image turns into the winner


class WinnerRow(PushKeys):
    winner: str
    alpha: float
    winner_probability: float
    first_probability: float  # of each image's answer before the push


class PathRow(CavKeys, InSet):
    role: str
    sha256: str
    alpha: float  # NaN unless the image is pushed
    x: float
    y: float


class LimitRow(CavKeys, InSet, OfClass, OfImage):
    """As α shrinks, the slope should approach the sensitivity."""

    alpha: float
    slope: float
    sensitivity: float
