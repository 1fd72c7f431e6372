from dataclasses import replace

import numpy as np
import pytest

from robust_tcav.reliance.places import Places
from robust_tcav.reliance.transfer import fit_transport

IMAGES, PLACES = 40, 200
ONCE = np.ones((1, IMAGES), np.float32)


def drawn(seed):
    return np.random.default_rng(seed).normal(size=(IMAGES, PLACES, 3)).astype(np.float32)


def places(values):
    return Places(values.reshape(len(values), -1), [PLACES, 3])


def moved(transport, values, fit=0):
    return transport.applied(values, np.full(len(values), fit))


def test_it_learns_a_fading_and_a_shift_from_other_images_and_can_undo_them():
    def cue(values):
        return values @ np.float32([[0.7, 0.3, 0], [0.3, 0.7, 0], [0, 0, 1]]) + np.float32([0, 0, 2])

    transport = fit_transport(places(drawn(0)), ONCE, places(cue(drawn(1))), ONCE)
    assert np.abs(moved(transport, drawn(2)) - cue(drawn(2))).mean() < 0.03
    assert moved(transport.reversed(), moved(transport, drawn(2))) == pytest.approx(drawn(2), abs=1e-4)
    assert moved(replace(transport, is_rectified=True), drawn(2)).min() == 0


def test_a_refit_is_the_fit_to_the_images_that_it_takes():
    concept = drawn(1) * np.linspace(0.5, 2, IMAGES, dtype=np.float32)[:, None, None]
    counts = np.vstack([ONCE, np.float32([2, 0]).repeat(IMAGES // 2)])
    both = fit_transport(places(drawn(0)), ONCE.repeat(2, axis=0), places(concept), counts)
    alone = fit_transport(places(drawn(0)), ONCE, places(concept[: IMAGES // 2]), ONCE[:, : IMAGES // 2])
    assert moved(both, drawn(2), fit=1) == pytest.approx(moved(alone, drawn(2)), abs=1e-4)


def test_a_dead_layer_is_left_as_it_is():
    dead = 0 * drawn(0)
    assert not moved(fit_transport(places(dead), ONCE, places(dead), ONCE), dead).any()
