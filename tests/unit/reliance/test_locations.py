import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_tcav.discovery.artefacts import artefact_sign
from robust_tcav.reliance.locations import patch_for, peaks
from robust_tcav.reliance.presence import best_threshold

ANYWHERE = np.linspace(0.03, 0.97, 20)


def test_a_peak_lies_at_the_middle_of_its_place():
    maps = np.zeros((1, 2, 5))
    maps[0, 1, 3] = 7
    assert [each.item() for each in peaks(maps)] == [7, 0.7, 0.75]


@pytest.mark.parametrize(
    ("x", "y", "sign"),
    [
        (0.9 + ANYWHERE / 20, 0.05 + ANYWHERE / 20, "in the top right corner"),
        (0.5 + ANYWHERE / 20, 0.9 + ANYWHERE / 20, "at the bottom"),
        (ANYWHERE, np.tile([0.03, 0.97], 10), "along the edge"),
        (0.5 + ANYWHERE / 20, 0.5 + ANYWHERE / 20, None),
        (ANYWHERE, ANYWHERE[::-1], None),
        (np.full(4, 0.05), np.full(4, 0.05), None),
    ],
)
def test_signs_of_an_artefact(x, y, sign):
    assert artefact_sign(x, y) == sign


@given(st.integers(2, 16), st.integers(2, 16), st.integers(0, 99))
def test_a_patch_covers_the_peak_and_comes_from_beside_it(rows, columns, seed):
    presence = np.random.default_rng(seed).random((rows, columns)) ** 20
    box, source = patch_for(presence, np.ones((rows, columns), bool))
    _, *peak = peaks(presence)
    assert (box[0] <= peak).all() and (peak <= box[1]).all()
    assert source[1] - source[0] == pytest.approx(box[1] - box[0])
    assert source.min() >= 0 and source.max() <= 1


def test_a_patch_is_taken_neither_from_a_second_cue_nor_from_padding():
    presence, is_photo = np.zeros((8, 8)), np.ones((8, 8), bool)
    presence[3, [1, 3]], is_photo[:2] = (0.9, 1), False
    box, source = patch_for(presence, is_photo)
    assert (box * 8).tolist() == [[2.5, 2.5], [4.5, 4.5]]
    assert (source * 8).tolist() == [[4.5, 2.5], [6.5, 4.5]]


def test_the_threshold_lies_midway_and_prefers_a_miss_to_a_false_alarm():
    assert best_threshold(np.array([3.0, 4]), np.array([0.0, 1]))["threshold"] == 2
    shown, others = np.array([1.0, 4, 5, 6]), np.array([0.0, 0, 1, 2])
    found = best_threshold(shown, others)
    assert (found["threshold"], found["hit_rate"], found["false_alarm_rate"]) == (3, 0.75, 0)


def test_a_detector_that_reads_nothing_finds_nothing():
    assert best_threshold(np.zeros(5), np.zeros(9))["hit_rate"] == 0
