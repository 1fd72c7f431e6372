import numpy as np
import pandas as pd
import pytest

from robust_tcav.scores.expectations import judged_by_reliance
from robust_tcav.scores.findings import ranked

QUESTION = {"model": "net", "class": "sea", "concept": "logo"}
USUAL = {"chance": 0.05, "photos": 50, "right_before": 50, "right_after": 40, "detected": True, "class_level": 1}
SMALL, LARGE, AGAINST, WIDE = (0, -0.1, 0.1), (3, 2, 4), (-2, -3, -1), (0.5, 0.2, 0.8)


def layers(*intervals, **keys):
    rows = pd.DataFrame(intervals, columns=["reliance", "reliance_low", "reliance_high"])
    return rows.assign(layer=list("abc")[: len(rows)], **QUESTION | USUAL | keys)


def pasting(log_odds, taken, before=0, doubt=0.1):
    changes = {"log_odds_change": (log_odds, 0.1), "taken_change": (taken, doubt)}
    sides = {"": 0, "_low": -1, "_high": 1}
    row = {
        key + end: mean + side * abs(mean) * by for key, (mean, by) in changes.items() for end, side in sides.items()
    }
    return {"stamp": pd.DataFrame([QUESTION | row | {"photos": 100, "taken_before": before}])}


def ranking_of(rows, stamp=None, minimum=0.5):
    return ranked({"reliance": rows} | (stamp or {}), {"net": {"sea": minimum}})


@pytest.mark.parametrize(
    ("rows", "finding", "layer", "obstacle"),
    [
        (layers(SMALL, LARGE, WIDE), "relies", "b", None),
        (layers(SMALL, AGAINST), "counts against", "b", None),
        (layers(AGAINST, LARGE), "relies", "b", None),
        (layers(SMALL, (0.2, 0.1, 0.3)), "does not rely", "b", None),
        (layers(SMALL, SMALL, detected=[False, True]), "does not rely", "a", None),
        (layers(SMALL, WIDE), "inconclusive", "b", "wide interval"),
        (layers(SMALL, SMALL, detected=False), "inconclusive", "a", "not detected"),
        (layers(SMALL, LARGE, detected=[True, False]), "inconclusive", "b", "not detected"),
        (layers(LARGE, chance=2, class_level=0.1), "inconclusive", "a", "near chance"),
        (layers(LARGE, chance=2), "relies", "a", None),
        (layers(SMALL, photos=9), "inconclusive", "a", "few class photos"),
        (layers(LARGE, photos=1), "inconclusive", "a", "few class photos"),
    ],
)
def test_one_layer_decides(rows, finding, layer, obstacle):
    assert ranking_of(rows).loc[0, ["finding", "layer", "obstacle"]].tolist() == [finding, layer, obstacle]


def test_the_minimum_decides_what_matters():
    findings = [ranking_of(layers(LARGE), minimum=minimum).loc[0, "finding"] for minimum in (1, 3, 5)]
    assert findings == ["relies", "inconclusive", "does not rely"]


def test_a_large_number_that_is_in_doubt_does_not_outrank_a_finding():
    concepts = {"against": AGAINST, "doubt": (9, -1, 19), "none": SMALL, "used": LARGE}
    table = ranking_of(pd.concat([layers(each, concept=name) for name, each in concepts.items()], ignore_index=True))
    assert table.set_index("rank")["concept"].to_dict() == {1: "used", 2: "doubt", 3: "none", 4: "against"}


@pytest.mark.parametrize(
    ("rows", "stamp", "if_expected", "if_rejected"),
    [
        (layers(LARGE, SMALL), None, "agrees", "disagrees"),
        (layers(SMALL, SMALL), None, "disagrees", "agrees"),
        (layers(AGAINST, SMALL), None, "disagrees", "disagrees"),
        (layers(LARGE, AGAINST), None, "inconclusive", "disagrees"),
        (layers(WIDE, SMALL), None, "inconclusive", "inconclusive"),
        (layers(SMALL), pasting(3, 0.6), "inconclusive", "disagrees"),
        (layers(SMALL), pasting(-3, -0.6, before=70), "inconclusive", "disagrees"),
        (layers(SMALL), pasting(3, np.nan), "inconclusive", "disagrees"),  # a regression
        (layers(SMALL), pasting(3, 0.08, before=90), "inconclusive", "disagrees"),  # 8 of the 10 that could change
        (layers(SMALL), pasting(3, 0.15, doubt=0.5), "inconclusive", "inconclusive"),
        (layers(WIDE), pasting(0.3, 0), "inconclusive", "agrees"),
        (layers(WIDE), pasting(0.48, 0), "inconclusive", "inconclusive"),
        (layers(WIDE, (0.4, -0.4, 1.2)), pasting(0.3, 0), "inconclusive", "inconclusive"),
        (layers(WIDE, photos=5), pasting(0.3, 0), "inconclusive", "inconclusive"),
        (layers(WIDE, detected=False), pasting(0.3, 0), "inconclusive", "inconclusive"),
        (layers((0.7, 0.6, 0.8)), pasting(0.3, 0), "agrees", "disagrees"),
        (layers(SMALL), pasting(0.3, 0.6), "disagrees", "agrees"),
        (layers(SMALL), pasting(3, 0.02), "disagrees", "agrees"),
    ],
)
def test_expectations_follow_the_finding_and_the_stamp(rows, stamp, if_expected, if_rejected):
    for kind, judgement in (("expects", if_expected), ("rejects", if_rejected)):
        stated = rows[[*QUESTION, "layer"]].assign(expectation=kind)
        assert set(judged_by_reliance(stated, rows, ranking_of(rows, stamp))["judgement"]) == {judgement}
