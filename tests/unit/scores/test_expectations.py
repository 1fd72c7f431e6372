import numpy as np
import pandas as pd
import pytest

from robust_tcav.scores.expectations import judged

UP, DOWN, SMALL = (0.2, 0.3, "raises"), (-0.3, -0.2, "lowers"), (0.02, 0.04, "raises")
ACROSS, WIDE, UNTESTED = (0.08, 0.3, "raises"), (-0.2, 0.05, "no evidence"), (0.2, 0.3, "no evidence")
NOTHING = (-0.02, 0.02, "no evidence")


def judge(expectation, layers, **others):
    rows = pd.DataFrame(layers, columns=["alignment_low", "alignment_high", "verdict"])
    keys = dict.fromkeys(["model", "class", "concept", "layer", "method", "negative_size", "alignment"], 0)
    sound = {"accuracy": 0.9, "gradient_agreement": 0.5, "scored_photos": 10}
    return judged(rows.assign(expectation=expectation, min_alignment=0.1, **keys, **sound | others))


@pytest.mark.parametrize(
    ("expectation", "layers", "outcome", "judgement"),
    [
        ("rejects", [SMALL, UP], "above", "disagrees"),
        ("rejects", [DOWN, WIDE], "above", "disagrees"),
        ("rejects", [SMALL, SMALL], "below", "agrees"),
        ("rejects", [SMALL, ACROSS], "inconclusive", "inconclusive"),
        ("rejects", [WIDE], "inconclusive", "inconclusive"),
        ("rejects", [UNTESTED], "inconclusive", "inconclusive"),
        ("rejects", [SMALL, (np.nan, np.nan, "no evidence")], "inconclusive", "inconclusive"),
        ("expects", [SMALL, UP], "above", "agrees"),
        ("expects", [DOWN, SMALL], "below", "disagrees"),
        ("expects", [DOWN, UP], "inconclusive", "inconclusive"),
        ("expects", [ACROSS], "inconclusive", "inconclusive"),
    ],
)
def test_the_three_outcomes(expectation, layers, outcome, judgement):
    table = judge(expectation, layers)
    assert (set(table["outcome"]), set(table["judgement"])) == ({outcome}, {judgement})


@pytest.mark.parametrize(
    ("layer", "others", "outcome", "obstacle"),
    [
        (SMALL, {"accuracy": 0.5}, "inconclusive", "noisy CAV"),
        (NOTHING, {"gradient_agreement": 0}, "inconclusive", "zero gradient"),
        (NOTHING, {"scored_photos": 9}, "inconclusive", "few class photos"),
        (NOTHING, {"accuracy": 0.5}, "below", ""),
        (UP, {"accuracy": 0.5}, "above", ""),
    ],
)
def test_an_interval_that_may_understate_the_effect_clears_nothing(layer, others, outcome, obstacle):
    assert judge("rejects", [layer], **others)[["outcome", "obstacle"]].fillna("").to_numpy().tolist() == [
        [outcome, obstacle]
    ]
