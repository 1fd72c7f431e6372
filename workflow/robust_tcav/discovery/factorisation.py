"""The components of a class: the patterns in a layer's channels that its images are made of, found without labels."""

import warnings
from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.reliance.background import describe_background
from robust_tcav.reliance.places import Places

SAMPLED_PLACES = 2000
EVENLY = 0.1  # beside a weight of 1 for the places that matter
SWEEPS = 20
STRONGEST_PHOTOS = 8  # whose peaks give a component's scale
STRONG, ABSENT = 0.5, 0.25  # of that scale
BORROWED = 0.1  # negatives' places for each of the class's, so that a component that is everywhere has a contrast
SHOWN = 0.5  # the presence at which a place shows a component


@dataclass(frozen=True)
class Factors:
    """A non-negative factorisation of how far places lie above and below the negatives' mean."""

    centre: Values
    parts: Values  # components × twice the channels

    def amounts(self, places: Values) -> Values:
        """Of each component, on the last axis.

        These are non-negative least squares. scikit-learn's `transform` stops by the whole batch's progress, which
        would make one image's numbers depend on its neighbours.
        """
        targets = self.parts @ _sides(places.reshape(-1, len(self.centre)) - self.centre).T
        gram = self.parts @ self.parts.T
        amounts = np.zeros_like(targets)
        for _ in range(SWEEPS):
            for part, row in enumerate(gram):
                amounts[part] = np.maximum(0, amounts[part] + (targets[part] - row @ amounts) / row[part])
        return amounts.T.reshape(*places.shape[:-1], len(self.parts))


@dataclass(frozen=True)
class Components:
    factors: Factors
    floors: Values  # each one's amount where it is absent
    levels: Values  # and where it is strong
    stability: Floats

    def presence(self, places: Values) -> Values:
        """On the last axis: 0 where a component is absent, and about 1 where it is strong."""
        presence: Values = np.maximum(0, self.factors.amounts(places) - self.floors) / (self.levels - self.floors)
        return presence


def find_components(
    places: Places, gradients: Places, centre: Values, counts: Values, most: int, seed: int
) -> Components:
    """`centre` is the negatives' mean. The first row of `counts` takes each image once; the rest are resamples."""
    rng = np.random.default_rng([seed, 3])
    of_class = describe_background(places, counts[:1])
    weights = _weights(places, gradients, centre, of_class.centres[0], of_class.inverse.astype(np.float32))
    samples = _sampled(places, [weights * count[:, None] for count in counts], rng)
    factors, *refits = (_factorised(sample, centre, most, int(rng.integers(2**32))) for sample in samples)
    amounts = factors.amounts(samples[0][0])
    likeness = [correlations(amounts, factors.amounts(samples[0][0])).max(axis=1, initial=0) for factors in refits]
    floors, levels = _floors_and_levels(places, factors)
    kept = levels > floors
    if not kept.all():  # the others would take over a dropped part's share
        factors = Factors(centre, factors.parts[kept])
        likeness = [row[kept] for row in likeness]
        floors, levels = _floors_and_levels(places, factors)
    return Components(factors, floors, levels, np.mean(likeness, axis=0))


def correlations(first: Values, second: Values) -> Floats:
    """Between their columns. It is 0 for a column that does not vary."""

    def standardised(columns: Values) -> Floats:
        centred = columns - columns.mean(axis=0, dtype=np.float64)
        unit: Floats = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
        return unit

    return standardised(first).T @ standardised(second)


def _sides(differences: Values) -> Values:
    """What lies above zero beside what lies below, so that a layer with negative values can be factorised too."""
    sides: Values = np.maximum(0, np.hstack([differences, -differences]))
    return sides


def _weights(places: Places, gradients: Places, centre: Values, own_mean: Values, inverse: Values) -> Floats:
    """Images × places: how far each raises the class, times how unusual it is within the class.

    A small mark on a tenth of the images has too few places to earn a component in an even sample.
    """
    blocks = []
    for photos, block in places.blocks():
        raises = np.sum((block - centre) * gradients.of(photos), axis=2)
        centred = block - own_mean
        blocks.append(np.maximum(0, raises) * np.maximum(0, np.sum(centred @ inverse * centred, axis=2)))
    weights = np.concatenate(blocks, dtype=np.float64)
    return weights / (weights.sum() or 1) + EVENLY / weights.size


def _sampled(places: Places, weights: list[Floats], rng: np.random.Generator) -> list[tuple[Values, Values]]:
    """For each array of weights: the places that were drawn, and how often each was."""
    draws = [rng.multinomial(SAMPLED_PLACES, weight.ravel() / weight.sum()).reshape(weight.shape) for weight in weights]
    found = [[block[draw[photos] > 0] for draw in draws] for photos, block in places.blocks()]
    drawn = map(np.concatenate, zip(*found, strict=True))
    return [
        (photo, counts_drawn[counts_drawn > 0].astype(np.float32))
        for photo, counts_drawn in zip(drawn, draws, strict=True)
    ]


def _factorised(sample: tuple[Values, Values], centre: Values, most: int, seed: int) -> Factors:
    from sklearn.decomposition import NMF
    from sklearn.exceptions import ConvergenceWarning

    places, times = sample
    values = _sides(places - centre) * np.sqrt(times)[:, None]
    if not values.any():
        return Factors(centre, values[:0])
    factoriser = NMF(min(most, *values.shape), init="nndsvda", max_iter=100, tol=1e-3, random_state=seed)
    # Parts that are still moving are unlike those of the refits, which their stability then shows.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(invalid="ignore"):
        parts = factoriser.fit(values / values.max()).components_
    lengths = np.linalg.norm(parts, axis=1, keepdims=True)
    return Factors(centre, (parts / np.maximum(lengths, 1e-30))[lengths[:, 0] > 0])


def _floors_and_levels(places: Places, factors: Factors) -> tuple[Values, Values]:
    amounts = np.concatenate([factors.amounts(block) for _, block in places.blocks()])
    scales = np.sort(amounts.max(axis=1), axis=0)[-strongest_count(places.photos) :].mean(axis=0)
    masks = np.stack([amounts < ABSENT * scales, amounts >= STRONG * scales]).astype(np.float32)
    sizes = masks.sum(axis=(1, 2)) + np.array([[BORROWED * len(places)], [0]], np.float32)
    floors, levels = (masks * amounts).sum(axis=(1, 2)) / sizes
    return floors, levels


def strongest_count(photos: int) -> int:
    return max(2, min(STRONGEST_PHOTOS, photos // 8))
