"""Negatives that stand in for the images of a side, where those already have the cue.

A cue that is added twice may change nothing, and taking it out of a layer does not restore what it hid. The negatives
lack it. So one of them stands in if, once it has the cue, the model treats it as an image of that side.
"""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.outputs import NUMBERS
from robust_tcav.core.blocks import Floats
from robust_tcav.core.shuffling import shuffled
from robust_tcav.reliance.columns import LIKE_OTHER, LIKE_OWN, OTHER, OWN
from robust_tcav.reliance.effects import Outcomes, leads
from robust_tcav.reliance.negatives import LayerImages

STANDING_IN = {OWN: LIKE_OWN, OTHER: LIKE_OTHER}
NEAR = 0.9  # of the side's images lie as near to the rest of them as a stand-in must
MOST_CANDIDATES = 200
FEWEST_STAND_INS, MOST_STAND_INS = 20, 100  # fewer would only widen the interval


def candidates_among(negatives: LayerImages) -> list[str]:
    """None if they are the classes' own images, which may have the cue too."""
    return [] if negatives.classes else shuffled(negatives.photos, negatives.seed, "reliance")[:MOST_CANDIDATES]


def stand_ins_for(
    side: str,
    side_means: Floats,
    candidates: Sequence[str],
    means_with_cue: Floats,
    outcomes_of: Callable[[list[str]], Outcomes],
) -> list[str]:
    """The candidates that lie among the side's images at a layer, and that get its answer.

    The means are each image's mean place, as images × channels.
    """
    from scipy.spatial.distance import cdist

    limit = np.quantile(np.median(cdist(side_means, side_means), axis=1), NEAR)
    is_near = np.median(cdist(means_with_cue, side_means), axis=1) <= limit
    photos = list(compress(candidates, is_near))[:MOST_STAND_INS]
    if len(photos) < FEWEST_STAND_INS:
        return []
    chosen = list(compress(photos, _gets_answer_of(side, outcomes_of(photos))))
    return chosen if len(chosen) >= FEWEST_STAND_INS else []


def _gets_answer_of(side: str, outcomes: Outcomes) -> NDArray[np.bool_]:
    """With the cue or without it, since going by one of the two would bias the effect. A number need only exist."""
    with_cue = leads(outcomes.with_cue, outcomes.label, outcomes.head)
    without = leads(outcomes.without, outcomes.label, outcomes.head)
    if outcomes.head in NUMBERS:
        return np.isfinite(with_cue + without)
    return outcomes.wins_once() if side == OWN else np.minimum(with_cue, without) <= 0
