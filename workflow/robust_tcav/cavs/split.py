"""The seeded, stratified split into training and held-out photos."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from robust_tcav.shuffling import shuffled

Rows = NDArray[np.intp]


def split(concept: Sequence[str], negatives: Sequence[str], test_fraction: float, seed: int) -> tuple[Rows, Rows]:
    """Training and held-out rows, counted through the concept's photos and then the negatives.

    The concept's share is rounded down whatever the negatives, so that one seed holds out the same concept
    photos against every negative set: 16 of 50, with 17 of 50 negatives.
    """
    held_concept = math.floor(round(test_fraction * len(concept), 9))
    held_negatives = math.ceil(round(test_fraction * (len(concept) + len(negatives)), 9)) - held_concept
    training, held_out = [], []
    for photos, offset, share in ((concept, 0, held_concept), (negatives, len(concept), held_negatives)):
        row_of = {photo: offset + row for row, photo in enumerate(photos)}
        rows = [row_of[photo] for photo in shuffled(photos, seed, "split")]
        held = min(max(share, 1), len(photos) - 1) if test_fraction else 0
        held_out += rows[:held]
        training += rows[held:]
    return np.array(training, np.intp), np.array(held_out, np.intp)
