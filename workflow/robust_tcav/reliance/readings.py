"""How much of a concept's pattern to take from each place of a layer, or to add to it.

A *reading* is what the detector gives at one place. Its *rank* is the share of a set's places that read lower. Places
are compared rank by rank, so that a mark in one corner and a texture that fills the image are treated alike.
"""

import numpy as np

from robust_tcav.core.blocks import Floats, Values

# The ranks at which a set's readings are kept. A small cue lies in the last thousandth, so they are closest there.
RANKS = np.concatenate([np.linspace(0, 0.9, 181)[:-1], 1 - np.geomspace(0.1, 1e-6, 300), [1]])
TIED = 1e-4  # of a pattern


def reading_profile(readings: Values) -> Values:
    """The reading at each of the RANKS."""
    ordered = np.sort(readings, axis=None)
    profile: Values = ordered[np.minimum(RANKS * len(ordered), len(ordered) - 1).astype(np.intp)]
    return profile


def ranks_of(readings: Values, ordered: Values, rng: np.random.Generator) -> Floats:
    """Among these sorted ones, which include them. Equal readings, as in a blank region, get their ranks at random."""
    below = np.searchsorted(ordered, readings, "left")
    not_above = below + 1
    is_tied = ordered[np.minimum(not_above, len(ordered) - 1)] == readings  # searching is slow, and ties are rare
    not_above[is_tied] = np.searchsorted(ordered, readings[is_tied], "right")
    ranks: Floats = (below + rng.random(readings.shape) * (not_above - below)) / len(ordered)
    return ranks


def excess(readings: Values, ranks: Floats, concept: Values, negatives: Values) -> Floats:
    """What erasing takes away. `concept` and `negatives` are profiles.

    A reading is lowered only to the negatives' of the same rank, and by no more than the concept's own images exceed
    the negatives at that reading. So a class that shows the concept no more than the negatives do is left as it is.
    """
    ranks_in_concept = np.interp(readings - TIED, concept, RANKS)  # a flat cue takes the lowest of its tied ranks
    floor = np.interp(np.maximum(ranks, ranks_in_concept), RANKS, negatives)
    amounts: Floats = np.maximum(0, readings - floor)
    return amounts


def shortfall(readings: Values, ranks: Floats, concept: Values, negatives: Values) -> Floats:
    """What adding gives.

    A reading is raised by as much as the concept's own images exceed the negatives at its rank, but not beyond theirs.
    So images that already show the concept are left as they are.
    """
    floor = np.maximum(readings, np.interp(ranks, RANKS, negatives))
    amounts: Floats = np.maximum(0, np.interp(ranks, RANKS, concept) - floor)
    return amounts
