"""Whether a concept's images are just more images of the class. Each array has a row for each image."""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.reliance.effects import gap_between

# Of `share_beyond`, which is 0.5 for the class's own images. With a strong shortcut, images that show only the cue
# look much like the class too. But they stop short of its images if those have the cue, and pass them if they lack it.
IN_LAYERS, IN_OUTPUT = (0.35, 0.7), (0.3, 0.75)
# A model can be blind to all but its cue. The pixels are not, and there such images stay nearer to the negatives.
LEAST_IN_PIXELS = 0.35
# Shares of the gap, for `is_picked_from`.
MOST_ABOVE_NEGATIVES, LEAST_RISE, ABOVE_CLASS = 0.08, 0.45, (-0.12, 0.3)
SHRINKAGE = 0.3  # of the channels' mean spread, so that a quiet channel does not set the line


def likeness(concept: Floats, class_images: Floats, centre: Floats) -> float:
    """The cosine between the ways in which the concept's and the class's images differ from the negatives."""
    of_concept = concept.mean(axis=0) - centre
    of_class = class_images.mean(axis=0) - centre
    return float(of_concept @ of_class / (np.linalg.norm(of_concept) * np.linalg.norm(of_class) or 1))


def share_beyond(concept: Floats, class_images: Floats, others: Floats) -> float:
    """How often a concept image lies beyond one of the class, on the line from the `others` to the class."""
    spread = np.sqrt(class_images.var(axis=0) + others.var(axis=0))
    spread += SHRINKAGE * spread.mean() or 1
    concept = (concept - others.mean(axis=0)) / spread
    class_images = (class_images - others.mean(axis=0)) / spread
    of_concept = concept @ class_images.mean(axis=0)
    of_class = np.sum(class_images * (class_images.sum(axis=0) - class_images), axis=1) / (
        len(class_images) - 1
    )  # none is on its own line
    is_tied = np.isclose(of_concept[:, None], of_class, atol=0)  # as the outputs of a saturated model are
    return float(np.where(is_tied, 0.5, of_concept[:, None] > of_class).mean())


def is_picked_from(concept: Floats, negatives: Floats, sides: list[Floats]) -> bool:
    """Whether the concept's leads look like those of one class, picked from among the negatives.

    A cue that the model uses raises the highest leads too. Picking one class only leaves out the low ones.
    """
    gap = gap_between(*sides)
    upper_side = max(np.nanmean(side) for side in sides if not np.isnan(side).all())
    above_negatives = _mean_of_top(concept, 0.5) - _mean_of_top(negatives, 0.25)
    rise = _mean_of_top(-negatives, 0.3) - _mean_of_top(-concept, 0.3)
    return bool(
        above_negatives < MOST_ABOVE_NEGATIVES * gap
        and rise > LEAST_RISE * gap
        and ABOVE_CLASS[0] < (concept.mean() - upper_side) / gap < ABOVE_CLASS[1]
    )


def _mean_of_top(values: Floats, share: float) -> float:
    return float(np.sort(values)[-max(1, round(share * len(values))) :].mean())
