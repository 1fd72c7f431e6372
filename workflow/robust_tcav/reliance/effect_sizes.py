"""Whether one test's effect is large, small or neither: rules 2 and 3 of findings.py."""

from typing import TypedDict

import numpy as np
import pandas as pd

from robust_tcav.core.tables import QUESTION, Table, Tables
from robust_tcav.reliance.columns import ADD, COMPARE, ERASE, TRANSFER
from robust_tcav.reliance.thresholds import GAP_SHARE, ThresholdsByModel
from robust_tcav.reliance.trials import LAYER_ERROR

RELIES, COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE = "relies", "counts against", "does not rely", "inconclusive"
LARGE = (RELIES, COUNTS_AGAINST)
CHANGED_SHARE = 0.1  # of the answers
CHANGED_BY_CHANCE = 0.2  # of the answers: among 25 images, three that were nearly tied are already over 10%
SURELY_ABOVE, SURELY_BELOW = 0.12, 0.3  # of the gap. Between them either finding is fair, so the estimate decides.
REPAIRED_SURELY_BELOW = 0.25  # tuning stops once an effect seems small, so what it leaves often lies near the limit
FAINT_SHARE = 0.1  # of the gap: a layer test or a comparison that reads more may stand for a large effect
LAYER_FACTS = ["detected", "is_the_class", "isolated", "repaired", "own_negatives", "is_words", "not_shown"]


class JudgedEffect(TypedDict):
    """A row of `judged_effects`: one test on one side or at one layer, under one head. The rules read these columns."""

    test: str
    images: str | None  # the side; NaN where a test has none
    layer: str | None
    head: str
    photos: int
    unseen: int  # pairs that reach the model as one image
    reliance: float
    reliance_low: float
    reliance_high: float
    min_reliance: float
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
    repaired: bool  # a repair took directions out of this layer
    own_negatives: bool  # they are the classes' images, of which some may show the concept
    is_words: bool
    not_shown: bool  # the describer did not find the words in the images
    # Of the comparison
    visible: bool  # in the pixels
    apart_from_classes: bool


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
    surely_below = np.where(effects["repaired_model"], REPAIRED_SURELY_BELOW, SURELY_BELOW)
    cases = [
        ((share > GAP_SHARE) & (low > SURELY_ABOVE), RELIES),
        ((share < -GAP_SHARE) & (high < -SURELY_ABOVE), COUNTS_AGAINST),
        (by_answers.isin(LARGE), by_answers),
        (is_small & (low > -surely_below) & (high < surely_below), DOES_NOT_RELY),
    ]
    return pd.Series(INCONCLUSIVE, effects.index).case_when(cases)


def judged_effects(tables: Tables, thresholds: ThresholdsByModel) -> Table:
    """The table of effects, with each one's `finding` and its layer's facts.

    A `min_reliance` that the study gives is in log-odds, and replaces both of the usual limits.
    """
    effects = tables["effects"].astype({"layer": object})
    facts = tables["reliance"][[*QUESTION, "layer", *LAYER_FACTS]].astype({"layer": object})
    effects = effects.merge(facts, how="left").merge(tables["gaps"], how="left")
    flags = [*LAYER_FACTS, "visible", "apart_from_classes"]
    effects[flags] = effects[flags].eq(True)
    limits = [thresholds[model][name] for model, name in zip(effects["model"], effects["class"], strict=True)]
    given = pd.Series([class_thresholds.min_reliance for class_thresholds in limits], effects.index, float)
    is_error = effects["test"].isin([ERASE, ADD]) & (effects["share"].abs() <= LAYER_ERROR)
    is_error |= effects["test"] == TRANSFER  # it disturbs every channel, and so any answer that was nearly tied
    effects.loc[is_error, ["changed", "changed_low", "changed_high"]] = 0
    by_answers = interval_findings(effects["changed_low"], effects["changed_high"], CHANGED_SHARE)
    usual = _scale_free_findings(effects, by_answers)
    findings = usual.where(given.isna(), interval_findings(effects["reliance_low"], effects["reliance_high"], given))
    usual_minimum = GAP_SHARE * effects["gap"]  # the gap is in leads, which are log-odds for two classes
    return effects.assign(
        finding=findings.where(effects["photos"] > 1, INCONCLUSIVE),  # one image gives the interval no spread
        changes_answers=by_answers.isin(LARGE),
        min_reliance=given.fillna(usual_minimum),
        minimum_is_given=given.notna(),
        expectation=[
            class_thresholds.expectations.get(name)
            for class_thresholds, name in zip(limits, effects["concept"], strict=True)
        ],
    )


def comparison_among(tests: list[JudgedEffect]) -> JudgedEffect | None:
    return next((test for test in tests if test["test"] == COMPARE), None)


def agree(*tests: JudgedEffect) -> bool:
    """Whether all surely point the same way."""
    return all(test["share_low"] > 0 for test in tests) or all(test["share_high"] < 0 for test in tests)
