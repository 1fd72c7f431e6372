"""Matched draws, groups and left-out photos, against answers worked out another way."""

from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from photo_sets import photo_set
from robust_tcav.core.messages import StudyError
from robust_tcav.images.comparisons import differ_much
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.negatives import NegativeSource
from robust_tcav.images.overlaps import unscored
from rows import some


def draw(concept, pool, sets, sizes, seed=0):
    folder = ImageSource(place="pool", folder=Path(), photos=pool)
    return NegativeSource(place="negatives", folders=[folder], sets=sets, sizes=sizes, seed=seed).choose(
        (), Path(), concept
    )


@given(st.lists(st.integers(1, 30), min_size=1, max_size=3), st.integers(0, 99))
def test_every_matched_set_has_the_concepts_mix(counts, seed):
    concept = photo_set("c", "".join(letter * count for letter, count in zip("abc", counts, strict=False)))
    for size, group in some(draw(concept, photo_set("n", "abcd" * 150), 3, [10, 40], seed).items()):
        assert len({photo for each in group for photo in each.files}) == 3 * size
        for mix in some(Counter(each.strata.values()) for each in group):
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
    with pytest.raises(StudyError, match=r"4 of the concept's 5 images have a, and only 20 .* at most 25 "):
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


def test_a_class_loses_as_many_related_photos_as_it_can_spare():
    photos = photo_set("p", "a" * 10, 2)
    concept, few, many = (photos.only(each) for each in (["p0-0"], ["p1-1"], [f"p{n}-0" for n in range(1, 9)]))
    assert unscored(photos, concept, [few]) == ["p0-0", "p0-1", "p1-0", "p1-1"]
    assert unscored(photos, concept, [many]) == ["p0-0", "p0-1"]
    assert unscored(photos, photos, []) == []


@pytest.mark.parametrize(
    ("shares", "cases", "much"),
    [((0.8, 0.2), (50, 50), True), ((0.6, 0.5), (999, 999), False), ((0.7, 0.4), (6, 6), False)],
)
def test_predictions_differ_much_only_by_a_large_and_certain_gap(shares, cases, much):
    assert differ_much(shares, cases) == much
