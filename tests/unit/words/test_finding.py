import numpy as np
import pytest

from robust_tcav.core.messages import StudyError
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.random_crops import SIDE, crops_to_describe, random_crops
from robust_tcav.words.finding import find_words
from robust_tcav.words.vocabulary import built_in_words
from rows import some


def images(name, count, group_of=None):
    files = {f"{name}{number:03}": f"{number}.png" for number in range(count)}
    return ImageSet(folder=".", files=files, groups={photo: group_of(photo) for photo in files} if group_of else {})


class Knowing:
    """A describer that sees snow in the crops of some images, and anything but snow in the others."""

    def __init__(self, snowy):
        self._snowy = snowy

    def of_words(self, words):
        return np.stack([self._meaning(phrase.removeprefix("fresh ")) for phrase in words])

    def of_crops(self, crops, _):
        snow = self._meaning("snow")
        return np.stack(
            [snow if crop.photo in self._snowy else self._meaning(crop.digest) - snow / 2 for crop in crops]
        )

    def _meaning(self, text):
        vector = np.random.default_rng(list(text.encode())).normal(size=256).astype(np.float32)
        return vector / np.linalg.norm(vector)


SETS = {"wolf": images("wolf", 40), "dog": images("dog", 40)}


def test_a_word_gets_the_crops_that_show_it_from_as_many_images_as_it_can():
    found = find_words(SETS, {}, ["fresh snow"], ["snow", "a teapot"], Knowing(SETS["wolf"].files), 0)
    assert list(found.crops) == ["fresh snow", "snow"]
    assert found.crops["fresh snow"] == found.crops["snow"]
    assert {crop.photo for crop in found.crops["snow"]} == {photo for photo in found.found_in if "wolf" in photo}
    assert found.regions("snow").is_shown


@pytest.mark.parametrize(("count", "is_shown"), [(0, False), (4, False), (5, True)])
def test_many_crops_of_a_few_images_do_not_show_a_word(count, is_shown):
    described = sorted({crop.photo for crop in crops_to_describe(SETS, 0)})
    assert find_words(SETS, {}, ["snow"], [], Knowing(described[:count]), 0).regions("snow").is_shown == is_shown


def test_too_few_images_are_refused():
    with pytest.raises(StudyError, match="at least 10 images"):
        find_words({"wolf": images("wolf", 9)}, {}, ["snow"], [], Knowing([]), 0)


def test_half_of_the_groups_are_held_out_whichever_classes_they_are_in():
    sets = {name: images(name, 60, lambda photo: f"patient {int(photo[-3:]) // 3}") for name in ("ill", "well")}
    described = {crop.photo for crop in crops_to_describe(sets, 0)}
    group_of = sets["ill"].groups | sets["well"].groups
    groups = {group_of[photo] for photo in described}
    assert len(groups) == 10
    assert described == {photo for photo, group in group_of.items() if group in groups}


def test_crops_reach_the_corners_and_stay_where_they_were_when_images_are_added():
    photos = list(images("wolf", 100).files)
    crops = random_crops(photos, 800, "words")
    for crop in some(crops):
        assert np.subtract(crop.box[2:], crop.box[:2]) == pytest.approx([SIDE, SIDE])
    assert sum(crop.box[:2] == (0, 0) for crop in crops) > 10
    assert set(random_crops(photos[:50], 100, "words")) <= set(crops)


def test_the_built_in_vocabulary_has_about_a_thousand_words():
    assert 900 <= len(built_in_words()) <= 1100
