"""Matched draws, groups and left-out photos, against answers worked out another way."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from robust_tcav.cavs.split import split
from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.comparisons import differ_much
from robust_tcav.inputs.folders import PhotoSet, PhotoSource
from robust_tcav.inputs.negatives import NegativeSource
from robust_tcav.inputs.overlaps import unscored
from robust_tcav.scores.changes import alignment_changes
from robust_tcav.scores.design import INDEPENDENT, Design
from robust_tcav.scores.expectations import judged
from robust_tcav.scores.interval import Side, alignment_interval
from robust_tcav.scores.significance import fair_test


def photo_set(prefix, strata, photos_each=1):
    """`strata` has a letter for each patient."""
    patients = {f"{prefix}{number}-{shot}": number for number in range(len(strata)) for shot in range(photos_each)}
    return PhotoSet(
        folder=Path(),
        files={photo: photo for photo in patients},
        groups={photo: f"{prefix}{number}" for photo, number in patients.items() if photos_each > 1},
        strata={photo: strata[number] for photo, number in patients.items()},
    )


def draw(concept, pool, sets, sizes, seed=0):
    folder = PhotoSource(place="pool", folder=Path(), photos=pool)
    return NegativeSource(place="negatives", folders=[folder], sets=sets, sizes=sizes, seed=seed).choose(
        (), Path(), concept
    )


@given(st.lists(st.integers(1, 30), min_size=1, max_size=3), st.integers(0, 99))
def test_every_matched_set_has_the_concepts_mix(counts, seed):
    concept = photo_set("c", "".join(letter * count for letter, count in zip("abc", counts, strict=False)))
    for size, group in draw(concept, photo_set("n", "abcd" * 150), 3, [10, 40], seed).items():
        assert len({photo for each in group for photo in each.files}) == 3 * size
        for mix in (Counter(each.strata.values()) for each in group):
            assert "d" not in mix
            assert all(abs(mix[key] - size * n / sum(counts)) < 2 for key, n in zip("abc", counts, strict=False))


@pytest.mark.parametrize("seed", range(3))
def test_many_rare_strata_still_give_each_set_the_mix_of_the_first_column(seed):
    strata = [f"ill {'ab'[age % 10 < 3]}, age {age}" for age in range(100)]
    sets = draw(photo_set("c", strata), photo_set("n", strata * 3), 10, [20], seed)[20]
    assert [sum("ill b" in stratum for stratum in each.strata.values()) for each in sets] == [6] * 10
    assert Counter(stratum for each in sets for stratum in each.strata.values()) == dict.fromkeys(strata, 2)


def test_a_pool_that_cannot_be_matched_says_how_much_it_can_give():
    concept, pool = photo_set("c", "aaaab"), photo_set("n", "a" * 20 + "b" * 200)
    with pytest.raises(StudyError, match=r"4 of the concept's 5 photos have a, and only 20 .* at most 25 "):
        draw(concept, pool, 2, [13])
    assert Counter(draw(concept, pool, 1, [25])[25][0].strata.values()) == {"a": 20, "b": 5}
    with pytest.raises(StudyError, match="have z, and none of the pool's"):
        draw(photo_set("c", "az"), pool, 1, [5])


@pytest.mark.parametrize("photos_each", [1, 2, 4])
def test_negatives_have_as_many_photos_of_a_patient_as_the_concept(photos_each):
    [negatives] = draw(photo_set("c", "a" * 9, photos_each), photo_set("n", "a" * 50, 4), 1, [40])[40]
    assert set(Counter(negatives.groups.values()).values()) == {photos_each}


def test_one_patient_with_two_photos_in_the_concept_does_not_double_the_negatives():
    concept = photo_set("c", "a" * 9, 2).only(["c0-1", *(f"c{number}-0" for number in range(9))])
    assert draw(concept, photo_set("n", "a" * 50, 4), 1, [40])[40][0].group_count == 40


@given(st.lists(st.integers(0, 9), min_size=2, max_size=40), st.integers(0, 99))
def test_a_split_never_parts_a_group(patients, seed):
    patients = [20, 21, *patients, 22, 23]  # each side has two of its own; the others may be on both
    photos = [str(number) for number in range(len(patients))]
    middle, groups = len(photos) // 2, dict(zip(photos, map(str, patients), strict=True))
    training, held_out = split(photos[:middle], photos[middle:], 0.33, seed, groups)
    assert sorted([*training, *held_out]) == list(range(len(photos)))
    assert not {patients[row] for row in training} & {patients[row] for row in held_out}
    assert all(min(rows) < middle <= max(rows) for rows in (training, held_out))


def test_a_class_loses_as_many_related_photos_as_it_can_spare():
    photos = photo_set("p", "a" * 10, 2)
    concept, few, many = (photos.only(each) for each in (["p0-0"], ["p1-1"], [f"p{n}-0" for n in range(1, 9)]))
    assert unscored(photos, concept, [few]) == ["p0-0", "p0-1", "p1-0", "p1-1"]
    assert unscored(photos, concept, [many]) == ["p0-0", "p0-1"]
    assert unscored(photos, photos, []) == []


def test_the_matched_and_grouped_test_agrees_with_full_enumeration():
    concept, negatives = photo_set("c", "aaabb", 2), photo_set("n", "aaaabbbb", 2)
    design = Design(groups=concept.groups | negatives.groups, strata=concept.strata | negatives.strata)
    is_a = np.array([letter == "a" for letter in "aaabbaaaabbbb"])
    values = np.random.default_rng(0).normal(size=(13, 2)) + 5 * is_a[:, None] + (np.arange(13) < 5)[:, None] * 0.6
    means = values.mean(axis=1)
    means -= np.where(is_a, means[is_a].mean(), means[~is_a].mean())

    def welch(chosen):
        return stats.ttest_ind(means[list(chosen)], np.delete(means, list(chosen)), equal_var=False).statistic

    choices = itertools.combinations(np.flatnonzero(is_a), 3), itertools.combinations(np.flatnonzero(~is_a), 2)
    null, observed = np.array([welch(a + b) for a, b in itertools.product(*choices)]), welch(range(5))
    t, p = fair_test(values.ravel(), list(concept.files), list(negatives.files), design, 99_999, 0)
    assert t == pytest.approx(observed)
    assert p == pytest.approx(2 * min(np.mean(null >= observed - 1e-9), np.mean(null <= observed + 1e-9)), rel=0.2)


def test_near_duplicates_fool_the_test_and_the_interval_unless_they_are_grouped():
    concept, negatives, rng = photo_set("c", "a" * 10, 5), photo_set("n", "a" * 30, 5), np.random.default_rng(0)
    sides, rates = (list(concept.files), list(negatives.files)), {}
    draws = rng.normal(size=(400, 40)).repeat(5, axis=1) + rng.normal(0, 0.1, (400, 200))
    for name, design in {"grouped": Design(groups=concept.groups | negatives.groups), "not": INDEPENDENT}.items():
        alarms = misses = 0
        for seed, values in enumerate(draws):
            alarms += fair_test(values, *sides, design, 399, seed)[1] <= 0.05
            weights = np.r_[np.full(50, 1 / 50), np.full(150, -1 / 150)] / 100
            parts = [Side(sides[0], weights[:50], values[:50, None]), Side(sides[1], weights[50:], values[50:, None])]
            low, high = alignment_interval(np.array([weights @ values]), parts, ["x"], design, seed)
            misses += not low < 0 < high
        rates[name] = np.array([alarms, misses]) / len(draws)
    assert all((rates["grouped"] > 0.017) & (rates["grouped"] < 0.083))  # 5%, within three standard errors
    assert all(rates["not"] > 0.3)  # a fifth of the true variance gives 38%


def test_copies_of_a_class_photo_do_not_narrow_the_interval():
    cosines, photos = np.random.default_rng(0).normal(0, 0.1, 40), photo_set("p", "a" * 40, 6)
    low, high = alignment_interval(cosines.repeat(6), [], list(photos.files), Design(groups=photos.groups), 0)
    known = stats.ttest_1samp(cosines, 0).confidence_interval()
    assert (low, high) == pytest.approx(tuple(known), abs=0.003)


@pytest.mark.parametrize(
    ("shares", "cases", "much"),
    [((0.8, 0.2), (50, 50), True), ((0.6, 0.5), (999, 999), False), ((0.7, 0.4), (6, 6), False)],
)
def test_predictions_differ_much_only_by_a_large_and_certain_gap(shares, cases, much):
    assert differ_much(shares, cases) == much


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


def test_a_change_counts_once_it_passes_both_uncertainties_together():
    def answers(**alignments):
        table = pd.DataFrame({"concept": list(alignments), "alignment": list(alignments.values())})
        return table.assign(model="m", layer="l", method="mean", verdict="raises", **{"class": "k"})

    old, new = answers(a=0, b=0, c=0, gone=0), answers(a=0.049, b=0.051, c=-0.051, added=0)
    old, new = (
        table.assign(alignment_low=table["alignment"] - arm, alignment_high=table["alignment"] + arm)
        for table, arm in ((old, 0.03), (new, 0.04))  # together 0.05
    )
    assert alignment_changes(old, new).set_index("concept")["status"].to_dict() == {
        "a": "within uncertainty",
        "b": "changed",
        "c": "changed",
        "added": "only in new",
        "gone": "only in old",
    }
