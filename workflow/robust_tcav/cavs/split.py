"""The seeded, stratified split into training and held-out images."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.shuffling import shuffled

Rows = NDArray[np.intp]


def split(
    concept: Sequence[str],
    negatives: Sequence[str],
    test_fraction: float,
    seed: int,
    groups: Mapping[str, str] | None = None,
) -> tuple[Rows, Rows]:
    """Training and held-out rows, counted through the concept's images and then the negatives.

    The concept's share is rounded down whatever the negatives, so that one seed holds out the same concept
    images against every negative set: 16 of 50, with 17 of 50 negatives. `groups` are held out whole, so
    that a side may pass its share.
    """
    held_concept = math.floor(round(test_fraction * len(concept), 9))
    held_negatives = math.ceil(round(test_fraction * (len(concept) + len(negatives)), 9)) - held_concept
    training: list[int] = []
    held_out: list[int] = []
    is_held: dict[str, bool] = {}  # by group: one that is on both sides goes the same way on both
    for photos, offset, share in ((concept, 0, held_concept), (negatives, len(concept), held_negatives)):
        rows_of = defaultdict(list)
        for row, photo in enumerate(photos, offset):
            rows_of[groups.get(photo, photo) if groups else photo].append(row)
        order = shuffled(rows_of, seed, "split")
        wanted = max(share, 1) if test_fraction else 0
        settled = {group: is_held[group] for group in order if group in is_held} if groups else {}
        if all(settled.get(group) for group in order):  # a side must keep something to train on
            settled = {}
        wanted -= sum(len(rows_of[group]) for group, held in settled.items() if held)
        kept = next(group for group in reversed(order) if not settled.get(group))
        for group in order:
            is_held[group] = settled.get(group, wanted > 0 and group != kept)
            wanted -= len(rows_of[group]) if is_held[group] and group not in settled else 0
            (held_out if is_held[group] else training).extend(rows_of[group])
    return np.array(training, np.intp), np.array(held_out, np.intp)
