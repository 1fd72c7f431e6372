"""Whether a concept's images may be just more images of a class. Any model that knows the class responds to those.

The model cannot tell: with a strong shortcut, it takes every image with the cue for the class. So the pixels do.
"""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.images.appearance import MOST_LOOKED_AT
from robust_tcav.reliance.effects import gap_between, leads
from robust_tcav.store.stored_model import StoredModel

# Of `share_above`. The concept's images are often ones that the model was trained on, of which it is surer.
ANSWERED_ALIKE = (0.3, 0.75)
WIDER = 2
APART = 0.6  # of `share_above`
FARTHER = 2  # times: images that look so much farther from the class than from their negatives are not the class
MATCHING = 0.08  # of `distance`. Two samples of one kind are about 0.04 apart, and two classes 0.1 to 0.3.
TIED = 0.05  # of the gap: a saturated model's answers can be this close and yet never overlap


def likeness(concept: Floats, class_images: Floats, centre: Floats) -> float:
    """The cosine between the ways in which the concept's and the class's images differ from the negatives."""
    of_concept = concept.mean(axis=0) - centre
    of_class = class_images.mean(axis=0) - centre
    return float(of_concept @ of_class / (np.linalg.norm(of_concept) * np.linalg.norm(of_class) or 1))


def share_above(first: Floats, second: Floats) -> Floats:
    """How often a row of the first set is above one of the second, in each column. A tie counts half."""
    shares: Floats = (1 + np.sign(first[:, None] - second).mean(axis=(0, 1))) / 2
    return shares


def distance(first: Floats, second: Floats) -> float:
    """How well the usual column tells two sets apart. A cue changes only some columns, and the subject most."""
    varies = np.ptp(np.vstack([first, second]), axis=0) > 0  # not the colours of grey images, or a black border
    return float(np.median(np.abs(share_above(first, second)[varies] - 0.5))) if varies.any() else 0


def is_just_a_class(
    of: StoredModel, label: int, concept: list[str], negatives: list[str], class_images: list[str], rivals: list[str]
) -> bool:
    """The class itself, or else its `rivals`, if the model puts the concept's images below the negatives."""
    concept = concept[:MOST_LOOKED_AT]

    def leads_of(photos: list[str]) -> Floats:
        return np.nan_to_num(leads(of.logits(photos), label, of.model.info.head))

    def is_like(photos: list[str], direction: int) -> bool:
        of_concept, of_side, of_negatives = (direction * leads_of(side) for side in (concept, photos, negatives))
        gap = gap_between(leads_of(class_images), leads_of(rivals or negatives))
        if not _are_answered_alike(of_concept, of_side, gap):
            return False
        layouts = of.layouts(concept)
        from_side = distance(layouts, of.layouts(photos[:MOST_LOOKED_AT]))
        from_negatives = distance(layouts, of.layouts(negatives[:MOST_LOOKED_AT]))
        if from_side > FARTHER * from_negatives:
            return False
        # Class images that were picked from among the negatives match those too, but cannot outdo their upper half.
        may_be_picked = share_above(of_concept, np.sort(of_negatives)[len(negatives) // 2 :]) <= APART
        return bool(may_be_picked or from_negatives > MATCHING)

    if is_like(class_images, 1):
        return True
    return bool(rivals and share_above(leads_of(negatives), leads_of(concept)) > APART and is_like(rivals, -1))


def _are_answered_alike(concept: Floats, class_images: Floats, gap: float) -> bool:
    """By their leads. A cue on images of several classes spreads those wider, even if it brings them to one's level."""
    is_tied = abs(concept.mean() - class_images.mean()) < TIED * gap
    is_level = is_tied or ANSWERED_ALIKE[0] <= share_above(concept, class_images) <= ANSWERED_ALIKE[1]
    return bool(is_level and concept.std() <= max(WIDER * class_images.std(), TIED * gap))
