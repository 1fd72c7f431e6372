from types import SimpleNamespace

import numpy as np
import pytest

from robust_tcav.images.appearance import layout
from robust_tcav.reliance.likeness import distance, is_just_a_class, share_above

SEA, SKY, OTHER = 1, -1, 0


class Images:
    """The subject shows in most of an image's layout, and the cue far more strongly in a little of it."""

    def __init__(self, of_subject, of_cue):
        self.model = SimpleNamespace(info=SimpleNamespace(head="softmax"))
        self._weights, self._rows, self._rng = (of_subject, of_cue), [], np.random.default_rng(0)

    def draw(self, *subjects, cue=0):
        start = len(self._rows)
        for subject in np.resize(subjects, 60):
            layout = self._rng.normal(size=40) + np.repeat([subject, 10 * cue], [30, 10])
            self._rows.append([0, np.dot(self._weights, [subject, cue]) + self._rng.normal(), *layout])
        return list(range(start, len(self._rows)))

    def logits(self, photos):
        return np.array(self._rows)[photos, :2]

    def layouts(self, photos):
        return np.array(self._rows)[photos, 2:]


@pytest.mark.parametrize("class_has_cue", [0, 1])
@pytest.mark.parametrize("negatives", [(SEA, SKY), (SKY,), (OTHER,)])
def test_images_of_one_class_do_not_accuse_a_fair_model(class_has_cue, negatives):
    of = Images(of_subject=3, of_cue=0)
    seas, skies = of.draw(SEA, cue=class_has_cue), of.draw(SKY)
    assert is_just_a_class(of, 1, of.draw(SEA, cue=1), of.draw(*negatives), seas, skies)


def test_nor_do_images_of_the_other_class():
    of = Images(of_subject=3, of_cue=0)
    sets = of.draw(SKY, cue=1), of.draw(SEA, SKY), of.draw(SEA)
    assert is_just_a_class(of, 1, *sets, of.draw(SKY))
    assert not is_just_a_class(of, 1, *sets, [])


@pytest.mark.parametrize("subjects", [(SEA, SKY), (OTHER,)])
def test_a_cue_is_not_the_class_though_the_model_sees_nothing_else(subjects):
    of = Images(of_subject=0, of_cue=6)
    seas, skies = of.draw(SEA, cue=1), of.draw(SKY)
    assert not is_just_a_class(of, 1, of.draw(*subjects, cue=1), of.draw(*subjects), seas, skies)


def test_a_cue_that_brings_both_classes_to_the_level_of_one_is_not_that_class():
    of = Images(of_subject=3, of_cue=3)
    of.layouts = lambda photos: np.zeros((len(photos), 1))
    assert not is_just_a_class(of, 1, of.draw(SEA, SKY, cue=1), of.draw(SEA, SKY), of.draw(SEA), of.draw(SKY))


@pytest.mark.parametrize(
    ("from_class", "from_negatives", "lift", "is_the_class"),
    [
        (0.09, 0.05, 0, True),  # seas with a faint cue, against seas and skies
        (0.12, 0.05, 0, False),
        (0.05, 0.05, 6, False),  # the pixels tell nothing, but no image is a sea to the model without the cue
        (0.05, 0.15, 6, True),  # the negatives have no seas
    ],
)
def test_the_pixels_and_the_negatives_outputs_decide_together(from_class, from_negatives, lift, is_the_class):
    steps = np.linspace(0, 1, 100)
    leads = np.concatenate([steps + 3, steps + 3, steps[::2] + 3 - lift, steps[::2] - 3 - lift, steps - 3 - lift])
    # Two even spreads that lie d apart are told apart with an area of 1/2 + d - d²/2.
    shifts = [1 - np.sqrt(1 - 2 * wanted) for wanted in (0, from_class, from_negatives, 0)]
    layouts = np.concatenate([steps + shift for shift in shifts])[:, None]
    of = Images(0, 0)
    of.logits = lambda photos: np.stack([np.zeros(len(photos)), leads[photos]], axis=1)
    of.layouts = lambda photos: layouts[photos]
    concept, seas, negatives, skies = np.arange(400).reshape(4, 100).tolist()
    assert is_just_a_class(of, 1, concept, negatives, seas, skies) == is_the_class


@pytest.mark.parametrize("channels", [1, 3])
def test_grey_scans_with_a_black_border_are_told_apart(channels):
    def layouts(level):
        scans = np.zeros((20, 32, 32, 1), np.uint8)
        scans[:, 10:22, 10:22] = level + np.arange(20)[:, None, None, None]
        return np.stack([layout(scan.repeat(channels, axis=2)) for scan in scans])

    assert distance(layouts(60), layouts(200)) == 0.5


def test_equal_outputs_count_as_ties():
    assert share_above(np.full(30, 4.1), np.full(40, 4.1)) == 0.5
    assert share_above(np.array([1.0, 3]), np.array([0.0, 2])) == 0.75
