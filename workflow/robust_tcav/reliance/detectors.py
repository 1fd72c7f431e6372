"""A concept's pattern in a layer's channels, and the detector that finds it at any place.

Several are fitted in one pass over the images: each row of `counts` says how often a fit takes each image.
"""

import math
from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.images.design import Codes
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.places import Places

REFINEMENTS = 3
PERCENTILE = 0.99  # of the negatives' places: a concept's place above it is taken to show the concept
LEAST_AUC = 0.75
LOCAL = 0.3  # of how far a region reads above the negatives: it must read so far above the rest of its own image
TINY = 1e-9
CHANGED = 0.5  # of the largest change within a pair: a place that changes more is taken to show the cue


@dataclass(frozen=True)
class Detectors:
    """Each array has a row for each fit, and a column for each channel."""

    centres: Values
    patterns: Values
    weights: Values  # scaled so that one pattern reads 1
    is_rectified: bool

    def presence(self, places: Values, fits: Codes) -> Values:
        """Images × places, where each image has its own fit."""
        weights = self.weights[fits]
        offsets = np.sum(self.centres[fits] * weights, axis=1, keepdims=True)
        presence: Values = np.maximum(0, (places @ weights[:, :, None])[..., 0] - offsets)
        return presence

    def without(self, places: Values, amounts: Values, fits: Codes) -> Values:
        """With so many patterns taken from each place. A negative amount adds the pattern."""
        return without_pattern(places, amounts, self.patterns[fits, None], self.is_rectified)

    def at_each_place(self, places: Places) -> Values:
        """Fits × images × places: the presence, though not cut off at 0."""
        offsets = np.sum(self.centres * self.weights, axis=1)[:, None, None]
        parts = [np.tensordot(self.weights, block, (1, 2)) - offsets for _, block in places.blocks()]
        return np.concatenate(parts, axis=1)

    def strengths(self, places: Places, count: int) -> Values:
        """Fits × images: the mean presence of so many of the highest places, though not cut off at 0."""
        blocks = [mean_of_highest(np.tensordot(self.weights, block, (1, 2)), count) for _, block in places.blocks()]
        strengths: Values = np.concatenate(blocks, axis=1) - np.sum(self.centres * self.weights, axis=1, keepdims=True)
        return strengths

    def peaks_and_means(self, places: Places) -> Values:
        """2 × fits × images: the strongest reading, which suits a mark, and the mean, which suits a texture."""
        blocks = (block @ self.weights.T for _, block in places.blocks())
        return np.concatenate([(block.max(axis=1).T, block.mean(axis=1).T) for block in blocks], axis=2)


def mean_of_highest(readings: Values, count: int) -> Values:
    """Along the last axis."""
    means: Values = np.partition(readings, -count, axis=-1)[..., -count:].mean(axis=-1)
    return means


def without_pattern(places: Values, presence: Values, patterns: Values, is_rectified: bool) -> Values:
    erased: Values = places - presence[..., None] * patterns
    return np.maximum(erased, np.minimum(places, 0), out=erased) if is_rectified else erased


def fit_to_means(concept: Places, counts: Values, negatives: Places, background: Background) -> Detectors:
    centres = background.centres[: len(counts)]
    patterns = concept.weighted_means(counts) - centres
    return Detectors(centres, patterns, _scaled(patterns, negatives, background), background.is_rectified)


def fit_detectors(
    concept: Places, counts: Values, negatives: Places, background: Background, lacking: Places | None = None
) -> Detectors:
    """A cue fills few of an image's places, so the pattern is narrowed to those where it shows.

    Where some of the negatives may show it too, `lacking` has those that do not.
    """
    centres = background.centres[: len(counts)]
    patterns = concept.weighted_means(counts) - centres
    for _ in range(REFINEMENTS):
        weights = _scaled(patterns, negatives, background)
        limits = _percentiles(lacking or negatives, weights)
        sums = np.zeros(patterns.shape)
        kept = np.zeros(len(counts))
        for photos, block in concept.blocks():
            places = block.reshape(-1, concept.channels)
            shows = (weights @ places.T > limits[:, None]) * counts[:, photos].repeat(concept.per_photo, axis=1)
            sums += shows @ places
            kept += shows.sum(axis=1)
        patterns[kept > 0] = sums[kept > 0] / kept[kept > 0, None] - centres[kept > 0]
    return Detectors(centres, patterns, _scaled(patterns, negatives, background), background.is_rectified)


def fit_to_pairs(shown: Places, plain: Places, counts: Values, negatives: Places, background: Background) -> Detectors:
    """`plain` has each image of `shown` without the cue."""
    sums = np.zeros((len(counts), shown.channels))
    kept = np.zeros(len(counts))
    for photos, block in shown.blocks():
        changes = block - plain.of(photos)
        sizes = np.linalg.norm(changes, axis=2)
        is_cue = sizes >= CHANGED * sizes.max(axis=1, keepdims=True)
        sums += counts[:, photos] @ np.einsum("np,npc->nc", is_cue, changes)
        kept += counts[:, photos] @ is_cue.sum(axis=1)
    patterns = (sums / kept[:, None]).astype(np.float32)
    weights = _scaled(patterns, negatives, background)
    return Detectors(background.centres[: len(counts)], patterns, weights, background.is_rectified)


def fit_to_regions(
    patches: Places, inside: Values, outside: Values, counts: Values, negatives: Places, background: Background
) -> Detectors:
    """`inside` and `outside` are images × places: how far each belongs to the region, and to the rest of its image.

    A small region is set against that rest. Against the negatives, its pattern would also hold all else that sets these
    images apart. But beside a large region lies the subject, so the rest is joined by as many places of negatives.
    """
    centres = background.centres[: len(counts)]
    shares = np.stack([inside, outside])
    sums = np.zeros((2, *centres.shape))
    for photos, block in patches.blocks():
        sums += counts[:, photos] @ np.einsum("snp,npc->snc", shares[:, photos], block)
    sizes = (counts @ shares.sum(axis=2)[..., None]).astype(np.float64)
    shown, beside = sums / np.maximum(sizes, TINY)
    rest = (sums[1] + sizes[0] * centres) / np.maximum(sizes.sum(axis=0), TINY)
    patterns = (shown - rest).astype(np.float32)
    weights = _scaled(patterns, negatives, background)
    # A coarse or late layer spreads all of an image over its places. The pattern would there be that of the class.
    if not sizes[:, 0].all() or weights[0] @ (shown - beside)[0] < LOCAL * weights[0] @ (shown - centres)[0]:
        patterns = weights = np.zeros_like(patterns)
    return Detectors(centres, patterns, weights, background.is_rectified)


def held_out_auc(shown: Values, others: Values, counts: Values) -> float:
    """How often a concept image that a fit left out reads higher than an image without the concept.

    `shown` and `others` are fits × images. Where no fit left an image out, it is 0.5.
    """
    wins = np.array(
        [
            (np.searchsorted(row, of_concept, "left") + np.searchsorted(row, of_concept, "right")) / (2 * len(row))
            for of_concept, row in zip(shown, np.sort(others, axis=1), strict=True)
        ]
    )
    times = (is_held_out := counts == 0).sum(axis=0)
    return float(np.mean((wins * is_held_out).sum(axis=0)[times > 0] / times[times > 0])) if times.any() else 0.5


def finds_concept(auc: float, cases: int) -> bool:
    """It must also be two standard errors above chance, which matters for a concept of few images or groups."""
    return bool(auc >= max(LEAST_AUC, 0.5 + 2 * math.sqrt((1 / cases + 1 / 100) / 12)))


def _scaled(patterns: Values, negatives: Places, background: Background) -> Values:
    weights = background.whitened(patterns, negatives)
    readings = np.sum(weights * patterns, axis=1, keepdims=True)
    return np.asarray(np.divide(weights, readings, out=np.zeros_like(weights), where=readings > 0), np.float32)


def _percentiles(negatives: Places, weights: Values) -> Floats:
    """Exactly as `np.quantile` gives them, though only the highest readings are held."""
    below, share = divmod(PERCENTILE * (len(negatives) - 1), 1)
    needed = len(negatives) - math.floor(below)
    highest: list[Values] = []
    for _, block in negatives.blocks():
        highest.append(weights @ block.reshape(-1, negatives.channels).T)
        if sum(part.shape[1] for part in highest) > 4 * needed:
            highest = [np.partition(np.hstack(highest), -needed, axis=1)[:, -needed:]]
    ordered = np.sort(np.hstack(highest), axis=1)[:, -needed:].astype(np.float64)
    limits: Floats = ordered[:, 0] + share * (ordered[:, min(1, needed - 1)] - ordered[:, 0])
    return limits
