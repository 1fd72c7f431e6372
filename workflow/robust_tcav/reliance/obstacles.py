"""Why a finding is inconclusive: rule 5 of findings.py. Each cause is an obstacle, and sentences.py has advice."""

import numpy as np

from robust_tcav.images.design import FEWEST_SCORED
from robust_tcav.reliance.columns import ADD, ADDITIONS, BLANK, COMPARE, CROP, ERASE, PIXEL_TESTS, TRANSFER
from robust_tcav.reliance.effect_sizes import (
    DOES_NOT_RELY,
    FAINT_SHARE,
    INCONCLUSIVE,
    LARGE,
    SURELY_BELOW,
    JudgedEffect,
    agree,
    comparison_among,
)
from robust_tcav.reliance.thresholds import GAP_SHARE

NOT_DETECTED, NOT_SHOWN = "not detected", "not shown"
READ_OF_WORDS = 0.2  # of their effect in the pixels: erasing one pattern takes about so much of a varied background
CONFIRMED = 1 / 3  # of an erasure's effect: adding the same pattern should do at least as much


def doubt_of_finding(large: list[JudgedEffect], tests: list[JudgedEffect]) -> str | None:
    """Why large effects may not be the concept's."""
    if large[0]["test"] in PIXEL_TESTS:
        return None
    if any(test["is_the_class"] for test in tests) and large[0]["expectation"] == "rejects":
        return "just the class"
    if any(test["test"] == BLANK and test["finding"] == DOES_NOT_RELY for test in tests):
        return "large region"
    if (comparison := _comparison_with_classes(tests)) and not any(agree(test, comparison) for test in large):
        return "own negatives"
    return None if any(is_confirmed(test, tests) for test in large) else "unlike negatives"


def is_confirmed(test: JudgedEffect, tests: list[JudgedEffect]) -> bool:
    """A layer's pattern also holds whatever else sets the images apart, so another test must not gainsay it."""
    if test["test"] in (*PIXEL_TESTS, TRANSFER):  # a transfer only decides where the comparison agrees
        return True
    is_gainsaid = any(other["test"] == COMPARE and other["finding"] == DOES_NOT_RELY for other in tests)
    if test["test"] == ADD:
        return not is_gainsaid
    added = [other for other in tests if (other["test"], other["layer"]) == (ADD, test["layer"])]
    if is_gainsaid and any(other["finding"] == DOES_NOT_RELY for other in added):
        return False
    if any(other["test"] == COMPARE and agree(test, other) for other in tests):
        return True
    least = CONFIRMED * abs(test["share"])
    return test["isolated"] or all(other["share"] * np.sign(test["share"]) >= least for other in added)


def doubt_of_clearing(
    deciding: list[JudgedEffect], tests: list[JudgedEffect], under_other_head: list[JudgedEffect]
) -> str | None:
    """Why the class cannot be said not to rely on the concept."""
    comparison = comparison_among(tests)
    if any(test["not_shown"] for test in tests):
        return NOT_SHOWN
    if not deciding:
        return NOT_DETECTED
    if max(test["photos"] for test in deciding) < FEWEST_SCORED:
        return "cropped out" if any(test["unseen"] > 0 for test in deciding) else "few class photos"
    if comparison and comparison["finding"] in LARGE:
        return "unlike negatives"
    if any(test["finding"] == INCONCLUSIVE and test["photos"] for test in deciding):
        return "wide interval"
    if any(test["is_words"] and _may_be_part(test) for test in deciding):
        return "part of the words"
    if comparison and comparison["expectation"] == "rejects" and _leaves_room(comparison, deciding):
        return "wide interval"
    if any(test["test"] == TRANSFER and _leaves_doubt(test) for test in tests):
        return "only by transfer"
    if _comparison_with_classes(tests) or any(test["is_words"] and test["own_negatives"] for test in deciding):
        return "own negatives"
    if any(test["test"] == BLANK and test["photos"] and _may_be_large(test) for test in tests):
        return "large region"
    if any(test["test"] == CROP for test in deciding):
        return "small images"
    if all(test["repaired"] for test in deciding):
        return "repaired layer"
    if deciding[0]["repaired_model"] and all(test["test"] in ADDITIONS or test["is_words"] for test in deciding):
        return "repaired model"
    if any(_may_be_large(test) for test in under_other_head if test["photos"]):
        return "unknown head"
    return None


def _may_be_part(test: JudgedEffect) -> bool:
    """Whether a small effect of erasing words may stand for a large one in the pixels."""
    if test["test"] != ERASE:
        return False
    if test["minimum_is_given"]:
        return max(-test["reliance_low"], test["reliance_high"]) >= READ_OF_WORDS * test["min_reliance"]
    farthest = max(-test["share_low"], test["share_high"])
    return abs(test["share"]) > READ_OF_WORDS * GAP_SHARE or farthest >= READ_OF_WORDS * SURELY_BELOW


def _leaves_doubt(transfer: JudgedEffect) -> bool:
    """Lowering the class does not usually count, since any concept that fills the image hides what was there.

    A repair silences the other layer tests, so any large transfer counts against a repaired model.
    """
    if transfer["minimum_is_given"]:
        is_large = abs(transfer["reliance"]) > transfer["min_reliance"]
    else:
        is_large = abs(transfer["share"]) > GAP_SHARE
    return is_large and (transfer["repaired_model"] or transfer["reliance_low"] > 0)


def _comparison_with_classes(tests: list[JudgedEffect]) -> JudgedEffect | None:
    """The comparison, if its negatives are the classes' images. Any number of those may show the cue."""
    return comparison_among(tests) if any(test["own_negatives"] for test in tests) else None


def _leaves_room(comparison: JudgedEffect, deciding: list[JudgedEffect]) -> bool:
    """Both kinds of test can read too little, so two that agree on a faint effect do not clear it."""
    if comparison["minimum_is_given"]:
        return _may_be_large(comparison)
    alike = [test for test in deciding if test["test"] != COMPARE and test["share"] * comparison["share"] > 0]
    by_comparing = abs(comparison["share"]) > FAINT_SHARE and any(agree(test, comparison) for test in alike)
    by_adding = any(test["test"] == ADD and abs(test["share"]) > FAINT_SHARE and agree(test) for test in alike)
    return by_comparing or by_adding or _may_be_large(comparison)


def _may_be_large(test: JudgedEffect) -> bool:
    """Whether a test that does not decide leaves room for an effect that no model may pass with."""
    if test["minimum_is_given"]:
        return bool(test["finding"] != DOES_NOT_RELY)
    return bool(test["finding"] in LARGE or max(-test["share_low"], test["share_high"]) >= SURELY_BELOW)
