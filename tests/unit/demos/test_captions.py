from collections import Counter

import numpy as np
import pytest

from robust_tcav.demos.captions.pictures import CAPTION_HEIGHT, CLASSES, draw_labelled, draw_set
from robust_tcav.demos.captions.truth import true_cue


def captions_of(pictures):
    """Read each caption by matching it with that of a picture whose caption was asked for."""
    rng = np.random.default_rng(0)
    known = {draw_set("zebra", name, 1, rng)[0, -CAPTION_HEIGHT:].tobytes(): name for name in (*CLASSES, "none")}
    assert len(known) == 4
    return np.array([known[picture[-CAPTION_HEIGHT:].tobytes()] for picture in pictures])


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_the_share_of_wrong_captions(share):
    pictures, labels = draw_labelled(900, share, np.random.default_rng(0))
    assert np.mean(captions_of(pictures) != np.array(CLASSES)[labels]) == pytest.approx(
        share, abs=0.05 * (share == 0.3)
    )


@pytest.mark.parametrize(
    ("caption", "counts"),
    [("any", {"zebra": 2, "tartan": 2, "leopard": 2}), ("wrong", {"tartan": 3, "leopard": 3}), ("none", {"none": 6})],
)
def test_a_set_varies_evenly_in_what_it_leaves_open(caption, counts):
    assert Counter(captions_of(draw_set("zebra", caption, 6, np.random.default_rng(0)))) == counts


def test_the_truth_comes_from_accuracy_without_captions():
    cases = [(None, 0.99), (0, 0.34), (0, 0.95), (0.3, 0.5), (1, 0.9), (None, 0.34), (1, 0.34)]
    assert [true_cue(*case) for case in cases] == [
        "picture",
        "caption",
        "both",
        "both",
        "picture",
        "unknown",
        "unknown",
    ]
