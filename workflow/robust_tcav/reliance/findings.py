"""From the tests of a class and concept to one finding.

1. Where the concept has pixel tests, they decide. Otherwise the tests at the layers that detect it do.
2. An effect is large if it is above 15% of the class's gap and surely above 12%, or surely changes over 10% of answers.
3. It is small if it is at most 15% of the gap and surely below 30% (25% in a repaired model), and changes at most 10%
   of answers (20% by chance).
4. One large effect makes a finding. If all are small, the class does not rely on the concept.
5. All else is inconclusive, and so is a test that could not have failed or is not about the concept alone.

`ranked` applies these. `deciding_tests` has rule 1, effect_sizes.py rules 2 and 3, `_decided` rule 4, and obstacles.py
rule 5.
"""

import math

import pandas as pd

from robust_tcav.core.tables import QUESTION, Row, Table, Tables
from robust_tcav.reliance.columns import ADD, ADDITIONS, COMPARE, ERASE, PIXEL_TESTS, RANKING_COLUMNS, TRANSFER
from robust_tcav.reliance.effect_sizes import (
    COUNTS_AGAINST,
    DOES_NOT_RELY,
    FAINT_SHARE,
    INCONCLUSIVE,
    LARGE,
    RELIES,
    JudgedEffect,
    agree,
    comparison_among,
    judged_effects,
)
from robust_tcav.reliance.obstacles import NOT_DETECTED, NOT_SHOWN, doubt_of_clearing, doubt_of_finding, is_confirmed
from robust_tcav.reliance.thresholds import ThresholdsByModel

PIXELS, LAYER = "pixels", "layer"
AS_LARGE = 0.98


def ranked(tables: Tables, thresholds: ThresholdsByModel) -> Table:
    """A row for each class and concept, from the largest reliance down."""
    effects = judged_effects(tables, thresholds)
    table = pd.DataFrame(_decided(tests.to_dict("records")) for _, tests in effects.groupby(QUESTION, sort=False))
    # With two classes, what raises one lowers the other.
    raises_another = table["finding"].eq(RELIES).groupby([table["model"], table["concept"]]).transform("any")
    table["mirrored"] = table["two_classes"] & raises_another & (table["finding"] == COUNTS_AGAINST)
    # An inconclusive number may be large by accident, so it ranks as if it were at most the minimum.
    limit = table["min_reliance"].where(table["finding"] == INCONCLUSIVE, math.inf)
    table["order"] = table.groupby(QUESTION[:2], sort=False).ngroup()
    table["shown"] = table["reliance"].clip(-limit, limit)
    table["is_tested"] = ~table["obstacle"].isin([NOT_DETECTED, NOT_SHOWN])
    keys = ["order", "shown", "is_tested", "reliance"]
    table = table.sort_values(keys, ascending=[True, False, False, False], ignore_index=True)
    return table.assign(rank=table.groupby("order").cumcount() + 1)[RANKING_COLUMNS]


def deciding_tests(tests: list[JudgedEffect]) -> list[JudgedEffect]:
    """Of one class and concept under one head: its pixel tests, or else those at the layers that detect it.

    The comparison of its images with the negatives joins them if a layer bears it out. It also stands in for them if
    the concept shows in the pixels or the output, but in no layer. A large transfer joins them if the two agree.
    """
    if in_pixels := [test for test in tests if test["test"] in PIXEL_TESTS]:
        return in_pixels
    in_layers = [test for test in tests if test["test"] in (ERASE, ADD)]
    detected = [test for test in in_layers if test["detected"]]
    comparison = comparison_among(tests)
    if not comparison or not (detected or comparison["visible"] or comparison["finding"] in LARGE):
        return detected
    transfers = [test for test in tests if test["test"] == TRANSFER]
    large = [test for test in transfers if test["finding"] in LARGE and _bears_out(test, comparison)]
    if large and abs(comparison["share"]) > FAINT_SHARE:
        return [*detected, *large]
    if comparison["finding"] in LARGE:
        is_borne_out = any(_bears_out(test, comparison) for test in [*in_layers, *transfers])
        return [*detected, comparison if is_borne_out else comparison | {"finding": INCONCLUSIVE}]
    return detected or [comparison]


def _bears_out(test: JudgedEffect, comparison: JudgedEffect) -> bool:
    """A layer reads too little of a faint cue, but it shows whether the cue acts at all."""
    is_the_cue = test["isolated"] or (abs(test["share"]) > FAINT_SHARE and comparison["apart_from_classes"])
    return agree(test, comparison) and is_the_cue


def _decided(tests: list[JudgedEffect]) -> Row:
    """The row of the largest effect that is shown, or else of the largest that is in doubt."""
    head = tests[0]["head"]  # the model's own comes first
    under_other_head = deciding_tests([test for test in tests if test["head"] != head])
    tests = [test for test in tests if test["head"] == head]
    erasures = [test for test in tests if test["test"] == ERASE]
    deciding = deciding_tests(tests)
    large = [test for test in deciding if test["finding"] in LARGE]
    unclear = [test for test in deciding if test["finding"] == INCONCLUSIVE and test["photos"]]
    confirmed = [test for test in large if is_confirmed(test, tests)]
    direct = [test for test in confirmed if test["test"] != COMPARE]
    row = _largest(direct or confirmed or large or unclear or deciding or erasures)
    obstacle = doubt_of_finding(large, tests) if large else doubt_of_clearing(deciding, tests, under_other_head)
    if erasures and row["test"] not in (ERASE, ADD, TRANSFER):  # the layer only says where the cue lives
        row = row | {"layer": _largest([test for test in erasures if test["detected"]] or erasures)["layer"]}
    return {
        **row,
        "finding": INCONCLUSIVE if obstacle else row["finding"] if large else DOES_NOT_RELY,
        "evidence": PIXELS if row["test"] in PIXEL_TESTS else LAYER,
        "obstacle": obstacle,
        "stamp_changes_answers": any(test["changes_answers"] for test in deciding if test["test"] in ADDITIONS),
    }


def _largest(tests: list[JudgedEffect]) -> JudgedEffect:
    """Of several that are about as large, the one that changes the most answers says the most."""
    if not (measured := [test for test in tests if test["photos"]]):
        return tests[0]
    size = max(abs(test["reliance"]) for test in measured)
    largest = [test for test in measured if abs(test["reliance"]) >= AS_LARGE * size]
    return max(largest, key=lambda test: (abs(test["changed"]), abs(test["reliance"])))
