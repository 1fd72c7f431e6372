"""The detector of a word, from the places that its crops take in their whole images."""

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.design import Codes
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.detectors import TINY, Detectors
from robust_tcav.reliance.places import Places

LEAST_AGREEMENT = 0.25  # so that a pattern which is mostly noise is not magnified without limit


def fit_to_crops(
    patches: Places, inside: Values, units: Codes, counts: Values, negatives: Places, background: Background
) -> tuple[Detectors, Floats]:
    """`inside` is images × places: how far each lies in a crop. With each fit's agreement, from 0 to 1.

    A few crops give a pattern with much noise, which only they have. Scaled so that they read 1, the detector would
    read a third as much in any other image. So it is scaled by the agreement: how high the pattern of one group of
    images reads in the other groups.
    """
    areas = inside.sum(axis=1)
    sums = np.concatenate([np.einsum("np,npc->nc", inside[photos], block) for photos, block in patches.blocks()])
    means = sums / np.maximum(areas, TINY)[:, None]
    shares = counts * areas
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), TINY)
    centres = background.centres[: len(counts)]
    patterns = (shares @ means - centres) * shares.any(axis=1, keepdims=True)
    offsets = (means - centres[0]).astype(np.float32)
    products = offsets @ background.whitened(offsets, negatives).T
    are_apart = units[:, None] != units

    def mean_over(pairs: Floats) -> Floats:
        totals: Floats = np.sum(shares @ pairs * shares, axis=1)
        return totals

    between = mean_over(products * are_apart) / np.maximum(mean_over(are_apart.astype(float)), TINY)
    agreement = np.clip(between / np.maximum(mean_over(products), TINY), 0, 1)
    weights = background.whitened(patterns.astype(np.float32), negatives)
    readings = np.sum(weights * patterns, axis=1) * np.maximum(agreement, LEAST_AGREEMENT)
    weights /= np.maximum(readings, TINY)[:, None]
    detectors = Detectors(centres, patterns.astype(np.float32), weights.astype(np.float32), background.is_rectified)
    return detectors, agreement
