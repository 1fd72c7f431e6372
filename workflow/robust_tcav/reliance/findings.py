"""From the tests of a class and concept to one finding.

1. Where the concept has pixel tests, they decide. Otherwise the tests at the layers that detect it do.
2. An effect is large if it is above 15% of the class's gap and surely above 12%, or surely changes over 10% of answers.
3. It is small if it is at most 15% of the gap and surely below 30%, and changes at most 10% of answers (20% by chance).
4. One large effect makes a finding. If all are small, the class does not rely on the concept.
5. All else is inconclusive, and so is a test that could not have failed or is not about the concept alone.

`ranked` applies these. `judged_effects` has rules 2 and 3, `deciding_tests` rule 1, and `_decided` rule 4. The
obstacles of rule 5 are in `_doubt_of_finding` for a large effect, and in `_doubt_of_clearing` for small ones.
"""

import math
from typing import TypedDict

import numpy as np
import pandas as pd

from robust_tcav.core.tables import QUESTION, Row, Table, Tables
from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.reliance.columns import ADD, ADDITIONS, BLANK, COMPARE, CROP, ERASE, PIXEL_TESTS, RANKING_COLUMNS
from robust_tcav.reliance.thresholds import ThresholdsByModel

RELIES, COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE = "relies", "counts against", "does not rely", "inconclusive"
LARGE = (RELIES, COUNTS_AGAINST)
PIXELS, LAYER = "pixels", "layer"
GAP_SHARE, CHANGED_SHARE = 0.15, 0.1
CHANGED_BY_CHANCE = 0.2  # of the answers: among 25 images, three that were nearly tied are already over 10%
SURELY_ABOVE, SURELY_BELOW = 0.12, 0.3  # of the gap. Between them either finding is fair, so the estimate decides.
FAINT_SHARE = 0.1  # of the gap: what a layer must show of an effect whose size the comparison gives
LAYER_ERROR = 0.05  # of the gap: a layer test may be so far off, which changes answers that were nearly tied
CONFIRMED = 1 / 3  # of an erasure's effect: adding the same pattern should do at least as much
AS_LARGE = 0.98
LAYER_FACTS = ["detected", "is_the_class", "isolated", "repaired", "own_negatives"]


class JudgedEffect(TypedDict):
    """A row of `judged_effects`: one test on one side or at one layer, under one head. The rules read these columns."""

    test: str
    layer: str | None
    head: str
    photos: int
    unseen: int  # pairs that reach the model as one image
    reliance: float
    share: float  # of the class's gap
    share_low: float
    share_high: float
    changed: float  # the share of the answers
    changes_answers: bool
    finding: str  # by this test alone
    expectation: str | None
    minimum_is_given: bool
    repaired_model: bool
    # Of a layer test
    detected: bool
    is_the_class: bool
    isolated: bool  # the concept differs from its negatives in the cue alone
    repaired: bool  # a repair erased directions at this layer
    own_negatives: bool  # they are the classes' images, of which some may show the concept
    # Of the comparison
    visible: bool  # in the pixels
    apart_from_classes: bool
    like_a_class: bool  # its answers are those of one class, picked from among the negatives


def interval_findings(low: pd.Series, high: pd.Series, minimum: pd.Series | float) -> pd.Series:
    cases = {RELIES: low > minimum, COUNTS_AGAINST: high < -minimum, DOES_NOT_RELY: (low > -minimum) & (high < minimum)}
    return pd.Series(np.select(list(cases.values()), list(cases), INCONCLUSIVE), low.index)


def _scale_free_findings(effects: Table, by_answers: pd.Series) -> pd.Series:
    low = effects["share_low"]
    share = effects["share"]
    high = effects["share_high"]
    may_be_chance = (effects["changed_low"] <= 0) & (effects["changed_high"] >= 0)
    most_changed = np.where(may_be_chance, CHANGED_BY_CHANCE, CHANGED_SHARE)
    is_small = (share.abs() <= GAP_SHARE) & (effects["changed"].abs() <= most_changed)
    cases = [
        ((share > GAP_SHARE) & (low > SURELY_ABOVE), RELIES),
        ((share < -GAP_SHARE) & (high < -SURELY_ABOVE), COUNTS_AGAINST),
        (by_answers.isin(LARGE), by_answers),
        (is_small & (low > -SURELY_BELOW) & (high < SURELY_BELOW), DOES_NOT_RELY),
    ]
    return pd.Series(INCONCLUSIVE, effects.index).case_when(cases)


def judged_effects(tables: Tables, thresholds: ThresholdsByModel) -> Table:
    """The table of effects, with each one's `finding` and its layer's facts.

    A `min_reliance` that the study gives is in log-odds, and replaces both of the usual limits.
    """
    effects = tables["effects"].astype({"layer": object})
    facts = tables["reliance"][[*QUESTION, "layer", *LAYER_FACTS]].astype({"layer": object})
    effects = effects.merge(facts, how="left").merge(tables["gaps"], how="left")
    flags = [*LAYER_FACTS, "visible", "apart_from_classes", "like_a_class"]
    effects[flags] = effects[flags].eq(True)
    limits = [thresholds[model][name] for model, name in zip(effects["model"], effects["class"], strict=True)]
    given = pd.Series([class_thresholds.min_reliance for class_thresholds in limits], effects.index, float)
    is_error = effects["test"].isin([ERASE, ADD]) & (effects["share"].abs() <= LAYER_ERROR)
    effects.loc[is_error, ["changed", "changed_low", "changed_high"]] = 0
    by_answers = interval_findings(effects["changed_low"], effects["changed_high"], CHANGED_SHARE)
    usual = _scale_free_findings(effects, by_answers)
    findings = usual.where(given.isna(), interval_findings(effects["reliance_low"], effects["reliance_high"], given))
    return effects.assign(
        finding=findings.where(effects["photos"] > 1, INCONCLUSIVE),  # one image gives the interval no spread
        changes_answers=by_answers.isin(LARGE),
        min_reliance=given.fillna(
            GAP_SHARE * effects["gap"]
        ),  # the gap is in leads, which are log-odds for two classes
        minimum_is_given=given.notna(),
        expectation=[
            class_thresholds.expectations.get(name)
            for class_thresholds, name in zip(limits, effects["concept"], strict=True)
        ],
    )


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
    table["is_tested"] = table["obstacle"] != "not detected"
    keys = ["order", "shown", "is_tested", "reliance"]
    table = table.sort_values(keys, ascending=[True, False, False, False], ignore_index=True)
    return table.assign(rank=table.groupby("order").cumcount() + 1)[RANKING_COLUMNS]


def deciding_tests(tests: list[JudgedEffect]) -> list[JudgedEffect]:
    """Of one class and concept under one head: its pixel tests, or else those at the layers that detect it.

    The comparison of its images with the negatives joins them if a layer bears it out. It also stands in for them if
    the concept shows in the pixels but in no layer.
    """
    if in_pixels := [test for test in tests if test["test"] in PIXEL_TESTS]:
        return in_pixels
    in_layers = [test for test in tests if test["test"] in (ERASE, ADD)]
    detected = [test for test in in_layers if test["detected"]]
    comparison = _comparison(tests)
    if not comparison or not (detected or comparison["visible"]):
        return detected
    if comparison["finding"] in LARGE:
        is_borne_out = any(_bears_out(test, comparison) for test in in_layers)
        return [*detected, comparison if is_borne_out else comparison | {"finding": INCONCLUSIVE}]
    return detected or [comparison]


def _comparison(tests: list[JudgedEffect]) -> JudgedEffect | None:
    return next((test for test in tests if test["test"] == COMPARE), None)


def _bears_out(test: JudgedEffect, comparison: JudgedEffect) -> bool:
    """A layer reads too little of a faint cue, but it shows whether the cue acts at all."""
    is_the_cue = test["isolated"] or (abs(test["share"]) > FAINT_SHARE and comparison["apart_from_classes"])
    return _agree(test, comparison) and is_the_cue


def _agree(*tests: JudgedEffect) -> bool:
    """Whether all surely point the same way."""
    return all(test["share_low"] > 0 for test in tests) or all(test["share_high"] < 0 for test in tests)


def _decided(tests: list[JudgedEffect]) -> Row:
    """The row of the largest effect that is shown, or else of the largest that is in doubt."""
    head = tests[0]["head"]  # the model's own comes first
    under_other_head = deciding_tests([test for test in tests if test["head"] != head])
    tests = [test for test in tests if test["head"] == head]
    erasures = [test for test in tests if test["test"] == ERASE]
    deciding = deciding_tests(tests)
    large = [test for test in deciding if test["finding"] in LARGE]
    unclear = [test for test in deciding if test["finding"] == INCONCLUSIVE and test["photos"]]
    direct = [test for test in large if test["test"] != COMPARE]
    row = _largest(direct or large or unclear or deciding or erasures)
    obstacle = _doubt_of_finding(large, tests) if large else _doubt_of_clearing(deciding, tests, under_other_head)
    if erasures and row["test"] not in (ERASE, ADD):  # the layer only says where the cue lives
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


def _doubt_of_finding(large: list[JudgedEffect], tests: list[JudgedEffect]) -> str | None:
    """Why large effects may not be the concept's."""
    if large[0]["test"] in PIXEL_TESTS:
        return None
    is_picked = any(test["like_a_class"] for test in tests) and not any(test["isolated"] for test in tests)
    if (is_picked or any(test["is_the_class"] for test in tests)) and large[0]["expectation"] == "rejects":
        return "just the class"
    if any(test["test"] == BLANK and test["finding"] == DOES_NOT_RELY for test in tests):
        return "large region"
    if (comparison := _comparison_with_classes(tests)) and not any(_agree(test, comparison) for test in large):
        return "own negatives"
    return None if any(_is_confirmed(test, tests) for test in large) else "unlike negatives"


def _is_confirmed(test: JudgedEffect, tests: list[JudgedEffect]) -> bool:
    """A layer's pattern also holds whatever else sets the images apart, so another test must not gainsay it."""
    is_gainsaid = any(other["test"] == COMPARE and other["finding"] == DOES_NOT_RELY for other in tests)
    if test["test"] == ADD:
        return not is_gainsaid
    added = [other for other in tests if (other["test"], other["layer"]) == (ADD, test["layer"])]
    if is_gainsaid and any(other["finding"] == DOES_NOT_RELY for other in added):
        return False
    if any(other["test"] == COMPARE and _agree(test, other) for other in tests):
        return True
    least = CONFIRMED * abs(test["share"])
    return test["isolated"] or all(other["share"] * np.sign(test["share"]) >= least for other in added)


def _doubt_of_clearing(
    deciding: list[JudgedEffect], tests: list[JudgedEffect], under_other_head: list[JudgedEffect]
) -> str | None:
    """Why the class cannot be said not to rely on the concept."""
    comparison = _comparison(tests)
    if not deciding:
        return "not detected"
    if max(test["photos"] for test in deciding) < FEWEST_SCORED:
        return "cropped out" if any(test["unseen"] > 0 for test in deciding) else "few class photos"
    if comparison and comparison["finding"] in LARGE:
        return "unlike negatives"
    if any(test["finding"] == INCONCLUSIVE and test["photos"] for test in deciding):
        return "wide interval"
    if comparison and comparison["expectation"] == "rejects" and _leaves_room(comparison, deciding):
        return "wide interval"
    if _comparison_with_classes(tests) and any(_may_be_half(test) for test in deciding if test["test"] != COMPARE):
        return "own negatives"
    if any(test["test"] == BLANK and test["photos"] and _may_be_clear(test) for test in tests):
        return "large region"
    if any(test["test"] == CROP for test in deciding):
        return "small images"
    if all(test["repaired"] for test in deciding):
        return "repaired layer"
    if deciding[0]["repaired_model"] and all(test["test"] in ADDITIONS for test in deciding):
        return "repaired model"
    if any(_may_be_clear(test) for test in under_other_head if test["photos"]):
        return "unknown head"
    return None


def _comparison_with_classes(tests: list[JudgedEffect]) -> JudgedEffect | None:
    """The comparison, if its negatives are the classes' images. Half of those may show the cue."""
    return _comparison(tests) if any(test["own_negatives"] for test in tests) else None


def _may_be_half(test: JudgedEffect) -> bool:
    """Whether it leaves room for half of an effect that no model may pass with."""
    return max(-test["share_low"], test["share_high"]) >= SURELY_BELOW / 2


def _leaves_room(comparison: JudgedEffect, deciding: list[JudgedEffect]) -> bool:
    """Both kinds of test can read too little, so two that agree on a faint effect do not clear it."""
    if comparison["minimum_is_given"]:
        return _may_be_clear(comparison)
    alike = [test for test in deciding if test["test"] != COMPARE and test["share"] * comparison["share"] > 0]
    by_comparing = abs(comparison["share"]) > FAINT_SHARE and any(_agree(test, comparison) for test in alike)
    by_adding = any(test["test"] == ADD and abs(test["share"]) > FAINT_SHARE and _agree(test) for test in alike)
    return by_comparing or by_adding or _may_be_clear(comparison)


def _may_be_clear(test: JudgedEffect) -> bool:
    """Whether a test that does not decide leaves room for an effect that no model may pass with."""
    if test["minimum_is_given"]:
        return bool(test["finding"] != DOES_NOT_RELY)
    return bool(test["finding"] in LARGE or max(-test["share_low"], test["share_high"]) >= SURELY_BELOW)
