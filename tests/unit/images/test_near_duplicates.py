import numpy as np
from PIL import Image

from robust_tcav.images.framing import Framing
from robust_tcav.images.near_duplicates import near_duplicates, thumbnail

FRAMING = Framing(48, 48, 3, "stretch")


def scenes(count):
    coarse = np.random.default_rng(0).integers(40, 200, (count, 6, 6, 3), np.uint8)
    return np.stack([Image.fromarray(image).resize((48, 48), Image.Resampling.BICUBIC) for image in coarse]) * 1.0


def groups(images):
    return [list(rows) for rows in near_duplicates(np.stack([thumbnail(image, FRAMING) for image in images]))]


def test_a_second_shot_is_found_whatever_its_noise_light_or_tint():
    images = scenes(40)
    images[10] = images[0] + np.random.default_rng(1).normal(0, 10, images[0].shape)
    images[11] = images[0] * 0.7 + [30, 0, 10]
    images[12] = np.roll(images[1], 1, axis=0)
    assert groups(images) == [[0, 10, 11], [1, 12]]


def test_a_look_that_all_images_share_makes_no_group():
    images = scenes(41)
    assert groups(images[1:] * 0.1 + images[0] * 0.9) == []  # as X-rays share a chest


def test_half_of_a_set_with_one_mark_is_no_group():
    images = np.random.default_rng(0).normal(120, 2, (60, 48, 48, 3))
    images[:30, :12, :12] = 255
    assert groups(images) == []


def test_blank_images_make_no_group():
    assert groups(np.concatenate([scenes(20), np.zeros((2, 48, 48, 3)), np.ones((2, 48, 48, 3))])) == []
