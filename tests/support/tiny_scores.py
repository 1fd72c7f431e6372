"""Photos for the tiny network, and the check of a model's scores on them against gradients worked out by hand."""

import numpy as np
import pytest

import robust_tcav
from tiny import RED, TinyNetwork

TINY = TinyNetwork()
RNG = np.random.default_rng(0)
TARGET, CONCEPT, NEGATIVES = (
    (RNG.normal(128, 35, (12, 8, 8, 3)) + tint).clip(0, 255).astype(np.uint8) for tint in (0, RED, 0)
)


def assert_scores(model, label, gradients, photos=lambda pixels: pixels, **keys):
    """`gradients` are the expected ones at the layer `first`."""
    keys = {"pixels": (-1, 1), "layers": "first", "seeds": 1, "test_fraction": 0} | keys
    results = robust_tcav.score(model, {label: photos(TARGET)}, {"red": photos(CONCEPT)}, [photos(NEGATIVES)], **keys)
    cav = TINY.activations(CONCEPT)["first"].mean(axis=0) - TINY.activations(NEGATIVES)["first"].mean(axis=0)
    sensitivities = gradients @ cav / np.linalg.norm(cav)
    [row] = results.scores.itertuples()
    assert row.mean_sensitivity == pytest.approx(sensitivities.mean(), rel=1e-3)
    assert row.score == np.mean(sensitivities > 0)
    return results


def unit(index):
    """One linear unit's values on the class's photos, and their gradients."""
    second = TINY.activations(TARGET)["second"]
    return second @ TINY.last[:, index], (TINY.last[:, index] * (1 - second**2)) @ TINY.second.T


def softmax_slopes(label=0):
    return TINY.gradients(TARGET, label, "probability")["first"]
