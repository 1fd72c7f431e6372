import math

import pandas as pd
import pytest

from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.repairing.rows import Estimate, before_and_after, measure_row
from robust_tcav.repairing.sentences import repair_lines
from robust_tcav.repairing.verdict import objection, worsened_classes


def accuracy(measure, before, after):
    estimates = (Estimate(value, value - 0.05, value + 0.05) for value in (before, after, after - before))
    return measure_row(measure, before_and_after(50, *estimates))


def reliance(before, after, findings=("relies", "does not rely"), measure="removed reliance", concept="logo"):
    keys = {"share_before": before, "share_after": after, "finding_before": findings[0], "finding_after": findings[1]}
    return accuracy(measure, before, after) | keys | {"class": "sea", "concept": concept, "evidence": "pixels"}


def trials(effect=0.05):
    rows = [{"effect": 0.8, "error": 0.3}, {"effect": effect, "error": 0.1, "saved_as": "m.pt2"}]
    return pd.DataFrame(rows).assign(is_chosen=[False, True], weights_saved_as=[None, "m.pt"])


def table(*rows):
    return pd.DataFrame(
        [*rows, accuracy("mean accuracy", 0.95, 0.9), measure_row("release check") | {"finding_after": "PASS"}]
    )


GONE, STAYS = reliance(0.6, 0.06), reliance(0.6, 0.55, ("relies", "relies"))


@pytest.mark.parametrize(
    ("rows", "is_better"),
    [
        ([GONE], True),
        ([STAYS], False),
        ([STAYS, accuracy("worst group", 0.3, 0.8)], True),
        ([STAYS, accuracy("worst group", 0.3, 0.33)], False),
        ([STAYS, measure_row("worst group", reason="few")], False),
        ([STAYS, accuracy("mean test accuracy", 0.5, 0.6)], True),
        ([reliance(0.1, 0.01, ("does not rely", "does not rely"))], False),
        ([reliance(0.04, 0.02, ("inconclusive", "inconclusive"))], False),
        ([GONE, reliance(0.1, 0.55)], False),  # it moved to another class
        ([GONE, accuracy("mean test accuracy", 0.6, 0.5)], False),
        ([GONE, accuracy("mean group accuracy", 0.75, 0.5)], False),
        ([GONE, accuracy("other answers kept", 1, 0.97)], False),
        ([GONE, measure_row("new fault", reason="it guesses")], False),
    ],
)
def test_only_a_better_model_is_handed_back(rows, is_better):
    assert (objection(table(*rows), trials()) is None) == is_better


@pytest.mark.parametrize(("effect", "is_better"), [(0.05, True), (0.7, False)])
def test_where_no_test_can_read_the_concept_the_held_out_images_decide(effect, is_better):
    assert (objection(table(reliance(0.6, math.nan)), trials(effect)) is None) == is_better


def test_the_answer_has_three_lines_with_the_numbers_and_the_files():
    other = reliance(0.1, 0.4, ("does not rely", "relies"), "other reliance", "ruler")
    rows = table(GONE, other, accuracy("worst group", 0.3, 0.85), accuracy("mean test accuracy", 0.59, 0.62))
    left, cost, release = repair_lines(rows, trials(), "reports/sea")
    assert left.startswith("10% of") and "leans more on “ruler”" in left
    assert all(text in cost for text in ("95% to 90%", "30% to 85%", "59% to 62%", "no sure change"))
    assert release.startswith("PASS") and "reports/sea/m.pt." in release


@pytest.mark.parametrize(
    ("high", "evidence", "is_told"), [(0.27, "pixels", True), (0.09, "pixels", False), (0.27, "layer", False)]
)
def test_a_pixel_test_that_is_unsure_says_how_much_may_be_left(high, evidence, is_told):
    left = repair_lines(table(GONE | {"share_after_high": high, "evidence": evidence}), trials())[0]
    assert (f"{high:.0%}" in left) == is_told


def test_a_model_that_is_no_better_is_told_first_and_never_said_to_pass():
    lines = repair_lines(table(STAYS, measure_row("not saved", reason="of this")), trials(), "reports/sea")
    assert len(lines) == 3 and "of this" in lines[0]
    assert not any("PASS" in line or "m.pt" in line for line in lines)


@pytest.mark.parametrize(("before", "after", "is_harm"), [(0.45, 0.05, True), (0.45, 0.42, False), (0.95, 0.7, False)])
def test_a_class_that_was_already_weak_may_not_get_worse(before, after, is_harm):
    thresholds = {"sea": Thresholds(expectations={}, min_reliance=None, min_accuracy=0.5)}
    faults = worsened_classes([accuracy("accuracy", before, after) | {"class": "sea"}], thresholds)
    assert bool(objection(table(GONE, *faults), trials())) == is_harm
