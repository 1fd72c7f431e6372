import numpy as np
import pandas as pd
import pytest

from robust_tcav.audit.expectations import expectations_table
from robust_tcav.reliance.columns import RELIANCE_TABLES
from robust_tcav.reliance.findings import ranked
from robust_tcav.reliance.sentences import OBSTACLES, advice_for
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.tcav.columns import SUMMARY_COLUMNS

QUESTION = {"model": "net", "class": "sea", "concept": "logo"}
GAP, APART = 10, {"apart_from_classes": True}
# Shares of the gap, each with its interval.
SMALL, LARGE, AGAINST, WIDE = (0, -0.02, 0.02), (0.5, 0.4, 0.6), (-0.3, -0.4, -0.2), (0.2, 0.05, 0.35)
FAINT, SLIGHT = (0.12, 0.05, 0.2), (0.05, 0.03, 0.07)


def effect(test, share, layer=None, changed=(0, 0, 0), **keys):
    row = QUESTION | {"test": test, "layer": layer, "head": "softmax", "photos": 50, "unseen": 0}
    for end, of_gap, of_answers in zip(("", "_low", "_high"), share, changed, strict=True):
        row |= {f"share{end}": of_gap, f"reliance{end}": of_gap * GAP, f"changed{end}": of_answers}
    return row | keys


def erased(*shares, **keys):
    return [effect("erase", share, layer, **keys) for layer, share in zip("abc", shares, strict=False)]


def guarded(erase, add, compare, **keys):
    """The tests of a rejected folder, at one layer."""
    return [*erased(erase, **keys), effect("add", add, "a"), effect("compare", compare, **APART | keys)]


def transferred(share, compare, **keys):
    """A cue that erasing and adding do not read."""
    return [*guarded(SMALL, SMALL, compare, **keys), effect("transfer", share, "a")]


def edited(*tests):
    return [*erased(SMALL), *tests]


def tables_of(tests, expectation=None, minimum=None, repaired_model=False):
    effects = pd.DataFrame(tests, columns=RELIANCE_TABLES["effects"])
    layers = [{"detected": True} | test for test in tests if (test["test"], test["head"]) == ("erase", "softmax")]
    gaps = effects[["model", "class", "concept", "head"]].drop_duplicates()
    tables = {"effects": effects, "reliance": pd.DataFrame(layers, columns=RELIANCE_TABLES["reliance"])}
    tables["gaps"] = gaps.assign(gap=GAP, two_classes=True, repaired_model=repaired_model)
    stated = Thresholds(expectations={"logo": expectation} if expectation else {}, min_reliance=minimum, min_accuracy=0)
    thresholds = {"net": dict.fromkeys(effects["class"], stated)}
    return tables | {"ranking": ranked(tables, thresholds)}, thresholds


def decided(tests, *columns, **keys):
    return tables_of(tests, **keys)[0]["ranking"].loc[0, list(columns)].tolist()


@pytest.mark.parametrize(
    ("tests", "finding", "layer"),
    [
        (erased(SMALL, LARGE, WIDE), "relies", "b"),
        (erased(SMALL, AGAINST), "counts against", "b"),
        (erased(AGAINST, LARGE), "relies", "b"),
        (erased(SMALL, FAINT), "does not rely", "b"),
        (erased(SMALL, is_words=True), "does not rely", "a"),
        ([*erased(SMALL), effect("blank", FAINT)], "does not rely", "a"),
        (erased(FAINT, changed=(0.3, 0.2, 0.4)), "relies", "a"),
        (erased(SMALL, changed=(0.3, 0.2, 0.4)), "does not rely", "a"),  # they were nearly tied
        ([*erased(SMALL), effect("erase", LARGE, "b", detected=False)], "does not rely", "a"),
        (guarded(SMALL, LARGE, WIDE), "relies", "a"),  # the class's images lack the cue
        (guarded(LARGE, WIDE, SMALL), "relies", "a"),
        (guarded(LARGE, SMALL, LARGE), "relies", "a"),
        (guarded(LARGE, SMALL, WIDE), "relies", "a"),
        (transferred(LARGE, FAINT), "relies", "a"),
        (transferred(FAINT, LARGE), "relies", "a"),
        ([*guarded(SMALL, (-0.7, -0.8, -0.6), FAINT), effect("transfer", LARGE, "a")], "relies", "a"),  # not by adding
        (transferred(LARGE, LARGE, detected=False, visible=False), "relies", "a"),
        (transferred(AGAINST, SMALL), "does not rely", "a"),  # it only hides the class
        (guarded(LARGE, LARGE, WIDE, own_negatives=True), "relies", "a"),
        (guarded(SMALL, SMALL, FAINT), "does not rely", "a"),
        (guarded(FAINT, SMALL, LARGE), "relies", "a"),
        (guarded(SLIGHT, SMALL, LARGE, isolated=True), "relies", "a"),
        (guarded(FAINT, SMALL, LARGE, detected=False, visible=True), "relies", "a"),
        (guarded(SMALL, LARGE, SMALL, detected=False, visible=True), "does not rely", "a"),  # the model is blind to it
    ],
)
def test_without_an_edit_the_layers_decide(tests, finding, layer):
    assert decided(tests, "finding", "layer", "evidence") == [finding, layer, "layer"]


@pytest.mark.parametrize(
    ("tests", "finding", "reliance"),
    [
        ([*erased(LARGE), effect("stamp", SMALL)], "does not rely", 0),
        ([*erased(SMALL, detected=False), effect("pair", SMALL)], "does not rely", 0),
        (edited(effect("stamp", SMALL), effect("stamp", AGAINST)), "counts against", -3),
        (edited(effect("stamp", SMALL), effect("cover", LARGE, photos=4)), "relies", 5),
        (edited(effect("pair", FAINT, changed=(0.3, 0.2, 0.4))), "relies", 1.2),
        (edited(effect("pair", SMALL, changed=(0.14, 0.05, 0.25))), "inconclusive", 0),
        (edited(effect("pair", SMALL, changed=(0.14, -0.02, 0.3))), "does not rely", 0),
        (edited(effect("pair", SMALL, changed=(0.3, -0.02, 0.6))), "inconclusive", 0),
    ],
)
def test_with_an_edit_the_pixels_decide(tests, finding, reliance):
    assert decided(tests, "finding", "reliance", "evidence") == [finding, reliance, "pixels"]


DOUBTS = [
    (erased(SMALL, WIDE), "wide interval"),
    (guarded(SMALL, SMALL, WIDE), "wide interval"),
    (erased(SMALL, LARGE, detected=False), "not detected"),
    (guarded(SMALL, SMALL, SMALL, detected=False, visible=False), "not detected"),
    (erased(SMALL, is_words=True, not_shown=True, detected=False), "not shown"),
    (erased(SLIGHT, is_words=True), "part of the words"),
    (erased((0.01, -0.08, 0.1), is_words=True), "part of the words"),
    (erased(SMALL, is_words=True, own_negatives=True), "own negatives"),
    (erased(SMALL, photos=9), "few class photos"),
    (erased(LARGE, photos=1), "few class photos"),
    (edited(effect("stamp", (np.nan,) * 3, photos=0, unseen=50)), "cropped out"),
    (erased(LARGE, is_the_class=True), "just the class"),
    (transferred(LARGE, LARGE, is_the_class=True), "just the class"),
    (transferred(LARGE, SMALL), "only by transfer"),
    (transferred(LARGE, SLIGHT), "only by transfer"),
    (transferred(LARGE, LARGE, apart_from_classes=False), "unlike negatives"),
    (guarded(SMALL, SMALL, SMALL, own_negatives=True), "own negatives"),
    (guarded(LARGE, LARGE, (0.12, -0.07, 0.32), own_negatives=True), "own negatives"),
    (guarded(SLIGHT, SMALL, FAINT), "wide interval"),
    (guarded(SMALL, FAINT, (0.05, -0.05, 0.15)), "wide interval"),
    (guarded(LARGE, SMALL, SMALL), "unlike negatives"),
    (guarded((0.21, 0.16, 0.26), FAINT, SMALL), "unlike negatives"),  # two tests against one
    (guarded(SMALL, SMALL, LARGE), "unlike negatives"),
    (guarded(FAINT, SMALL, LARGE, apart_from_classes=False), "unlike negatives"),
    (guarded(SMALL, LARGE, SMALL), "unlike negatives"),
    (guarded(SLIGHT, SMALL, LARGE), "unlike negatives"),
    ([*erased(SMALL), effect("blank", LARGE)], "large region"),
    ([*erased(LARGE), effect("blank", SMALL)], "large region"),
    (edited(effect("crop", SMALL)), "small images"),
    (erased(SMALL, repaired=True), "repaired layer"),
    (edited(effect("stamp", SMALL), effect("stamp", LARGE, head="sigmoids")), "unknown head"),
    (edited(effect("stamp", SMALL), effect("stamp", WIDE, head="sigmoids")), "unknown head"),
]


@pytest.mark.parametrize(("tests", "obstacle"), DOUBTS)
def test_a_doubt_is_named(tests, obstacle):
    assert decided(tests, "finding", "obstacle", expectation="rejects") == ["inconclusive", obstacle]


def test_every_doubt_has_a_fact_and_an_action():
    assert set(OBSTACLES) == {obstacle for _, obstacle in DOUBTS} | {"repaired model", "both directions"}
    sentences = {advice_for(obstacle, test).count(". ") + 1 for obstacle in OBSTACLES for test in ("stamp", "erase")}
    assert sentences == {2}


@pytest.mark.parametrize(("second", "obstacle"), [("stamp", "repaired model"), ("cover", None), ("pair", None)])
def test_a_repaired_model_is_not_cleared_by_its_stamp_alone(second, obstacle):
    tests = edited(effect("stamp", SMALL), effect(second, SMALL))
    assert decided(tests, "obstacle", repaired_model=True) == [obstacle]


@pytest.mark.parametrize(
    ("high", "repaired_model", "finding"),
    [(0.27, False, "does not rely"), (0.27, True, "inconclusive"), (0.24, True, "does not rely")],
)
def test_a_repaired_model_must_be_surely_below_a_quarter_of_the_gap(high, repaired_model, finding):
    assert decided(edited(effect("pair", (0.14, 0.02, high))), "finding", repaired_model=repaired_model) == [finding]


@pytest.mark.parametrize(
    ("of_side", "finding"),
    [(LARGE, "relies"), (WIDE, "inconclusive"), ((0.07, -0.15, 0.31), "inconclusive"), (FAINT, "does not rely")],
)
def test_a_small_mean_over_all_pairs_does_not_clear_one_side_of_them(of_side, finding):
    tests = edited(effect("pair", SLIGHT, images=None), effect("pair", of_side, images="class"))
    assert decided(tests, "finding") == [finding]


@pytest.mark.parametrize(
    ("share", "repaired_model", "obstacle"),
    [
        (AGAINST, False, None),
        (AGAINST, True, "only by transfer"),
        (WIDE, True, "only by transfer"),
        (FAINT, True, None),
    ],
)
def test_a_transfer_that_lowers_the_class_keeps_only_a_repaired_model_in_doubt(share, repaired_model, obstacle):
    keys = {"expectation": "rejects", "repaired_model": repaired_model}
    assert decided(transferred(share, SMALL), "obstacle", **keys) == [obstacle]


@pytest.mark.parametrize(("is_words", "finding"), [(True, "inconclusive"), (False, "does not rely")])
def test_a_repaired_model_is_not_cleared_by_the_words_that_it_was_tuned_on(is_words, finding):
    assert decided(erased(SMALL, is_words=is_words), "finding", repaired_model=True) == [finding]
    assert decided(erased(SMALL, is_words=is_words), "finding") == ["does not rely"]


def test_a_given_minimum_is_in_log_odds():
    findings = [decided(erased(LARGE), "finding", minimum=minimum)[0] for minimum in (3, 5, 7)]
    assert findings == ["relies", "inconclusive", "does not rely"]
    assert decided(erased(FAINT), "finding", "min_reliance", minimum=0.4) == ["relies", 0.4]


def test_a_large_number_that_is_in_doubt_does_not_outrank_a_finding():
    concepts = {"against": AGAINST, "doubt": (0.9, -0.1, 1.9), "none": SMALL, "used": LARGE}
    table = tables_of([effect("erase", share, "a", concept=name) for name, share in concepts.items()])[0]["ranking"]
    assert table.set_index("rank")["concept"].to_dict() == {1: "used", 2: "doubt", 3: "none", 4: "against"}


@pytest.mark.parametrize(("of_sea", "is_mirrored"), [(LARGE, True), (SMALL, False)])
def test_of_two_classes_the_one_that_is_lowered_mirrors_the_other(of_sea, is_mirrored):
    table = tables_of([*erased(of_sea), *erased(AGAINST, **{"class": "sky"})])[0]["ranking"]
    assert list(table["mirrored"]) == [False, is_mirrored]


@pytest.mark.parametrize(
    ("tests", "if_expected", "if_rejected"),
    [
        (erased(LARGE, SMALL), "agrees", "disagrees"),
        (erased(SMALL, SMALL), "disagrees", "agrees"),
        (erased(AGAINST, SMALL), "disagrees", "disagrees"),
        (erased(LARGE, AGAINST), "inconclusive", "disagrees"),
        (erased(WIDE, SMALL), "inconclusive", "inconclusive"),
        (erased(LARGE, is_the_class=True), "agrees", "inconclusive"),
        (edited(effect("stamp", LARGE)), "agrees", "disagrees"),
        ([*erased(WIDE), effect("stamp", SMALL)], "disagrees", "agrees"),
    ],
)
def test_expectations_follow_the_finding(tests, if_expected, if_rejected):
    for kind, judgement in (("expects", if_expected), ("rejects", if_rejected)):
        tables, thresholds = tables_of(tests, kind)
        summary = tables["reliance"].assign(method="mean", negative_size=50).reindex(columns=SUMMARY_COLUMNS)
        assert set(expectations_table(tables | {"summary": summary}, thresholds)["judgement"]) == {judgement}
