"""Erasure by its definition, on whole arrays of photos × places × channels, in float64."""

import numpy as np


def plain_detector(concept, negatives, twins=None):
    """The negatives' mean, the pattern and the weights."""
    shown, usual = (each.reshape(-1, each.shape[-1]).astype(float) for each in (concept, negatives))
    mean, covariance = usual.mean(axis=0), np.cov(usual.T)
    covariance += 0.1 * np.diag(covariance).mean() * np.eye(len(mean))
    if twins is None:
        pattern = shown.mean(axis=0) - mean
        for _ in range(3):
            weights = np.linalg.solve(covariance, pattern)
            kept = shown[shown @ weights > np.percentile(usual @ weights, 99)]
            pattern = kept.mean(axis=0) - mean if len(kept) else pattern
    else:
        sizes = np.linalg.norm(concept - twins, axis=2)
        pattern = (concept - twins)[sizes >= sizes.max(axis=1, keepdims=True) / 2].mean(axis=0)
    weights = np.linalg.solve(covariance, pattern)
    return mean, pattern, weights / (weights @ pattern)


def plain_readings(places, detector):
    return (places - detector[0]) @ detector[2]


def plainly_erased(places, concept, negatives, detector, is_rectified):
    """Each reading falls to the negatives' of its own rank, or of its rank among the concept's if that is higher."""
    own, shown, usual = (plain_readings(each, detector) for each in (places, concept, negatives))
    ranks = np.maximum(*(np.searchsorted(np.sort(each, axis=None), own) / each.size for each in (own, shown)))
    erased = places - np.maximum(0, own - np.quantile(usual, ranks))[..., None] * detector[1]
    return np.maximum(erased, 0) if is_rectified else erased
