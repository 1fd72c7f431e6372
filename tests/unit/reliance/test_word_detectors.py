import numpy as np
import pytest

from robust_tcav.reliance.background import describe_background
from robust_tcav.reliance.places import Places
from robust_tcav.reliance.word_detectors import fit_to_crops

CHANNELS, IMAGES = 200, 20
PATTERN = np.eye(CHANNELS)[0] * 3


def as_places(values):
    return Places(values.reshape(len(values), -1).astype(np.float32), [2, 1, CHANNELS])


def fitted(units, seed):
    """Each image has two places, of which the first is the crop. The noise holds as much as the pattern does."""
    rng = np.random.default_rng(seed)
    negatives = as_places(rng.normal(size=(1000, 2, CHANNELS)))
    values = rng.normal(size=(IMAGES, 2, CHANNELS))[units] + [PATTERN, -PATTERN]
    inside = np.tile(np.float32([1, 0]), (len(units), 1))
    background = describe_background(negatives, np.ones((1, 1000), np.float32))
    return fit_to_crops(as_places(values), inside, units, np.ones((1, len(units)), np.float32), negatives, background)


@pytest.mark.parametrize("copies", [1, 3])
def test_the_true_pattern_reads_one_however_often_an_image_is_repeated(copies):
    fits = [fitted(np.arange(IMAGES).repeat(copies), seed) for seed in range(30)]
    signal = PATTERN @ PATTERN
    assert np.mean([detectors.weights[0] @ PATTERN for detectors, _ in fits]) == pytest.approx(1, abs=0.12)
    assert np.mean([agreement for _, agreement in fits]) == pytest.approx(
        signal / (signal + CHANNELS / IMAGES), abs=0.06
    )
