import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from robust_tcav.images.appearance import appearance, held_out_separation, layout


def scenes(seed, shape=(24, 24, 3)):
    """Their contrast varies twentyfold, which hides a cue that only lowers it a little."""
    rng = np.random.default_rng(seed)
    return 128 + rng.normal(size=(50, *shape)) * np.geomspace(2, 40, 50).reshape(-1, *[1] * len(shape))


def separation(first, second):
    sides = (np.stack([appearance(image) for image in images]) for images in (first, second))
    return held_out_separation(*sides, np.arange(100))


@pytest.mark.parametrize("shape", [(24, 24, 3), (24, 24, 1), (3, 16, 16, 1)])
def test_blur_sets_images_apart_and_chance_does_not(shape):
    blurred = gaussian_filter(scenes(0, shape), 0.6, axes=(-3, -2))
    assert separation(blurred, scenes(1, shape)) > 0.9
    assert separation(scenes(0, shape), scenes(1, shape)) < 0.7


@pytest.mark.parametrize("shape", [(24, 24, 3), (25, 30, 1), (1, 16, 1), (3, 16, 16, 1)])
def test_a_mark_changes_little_of_the_layout(shape):
    image = scenes(0, shape)[-1]
    marked = image.copy()
    marked[..., :2, :2, :] = 128
    assert 0 < np.mean(~np.isclose(layout(image), layout(marked), atol=0.01)) <= 0.25
