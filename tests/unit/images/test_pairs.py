import shutil

import numpy as np
import pytest
from PIL import Image

from projects import write_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import checked
from robust_tcav.images.editing import stamped
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.pairs import Pairing
from robust_tcav.images.stamps import Stamp
from robust_tcav.study.concepts import Concept


def pasted(picture, photo="a", **keys):
    """On a black photo, 100 wide and 50 high."""
    concept = checked(Concept, {"stamp": "logo.png"} | keys, "concepts.logo")
    stamp = Stamp(file=concept.stamp, digest="", size=concept.size, place=concept.place, seed=0, picture=picture)
    return np.asarray(stamped(Image.new("RGB", (100, 50)), photo, "sea.jpg", stamp))


def box_of(pixels):
    return Image.fromarray(pixels).getbbox()


WHITE = Image.new("RGBA", (300, 100), "white")


@pytest.mark.parametrize(
    ("place", "box"),
    [
        ("top left", (0, 0, 30, 10)),
        ("Bottom-Right", (70, 40, 100, 50)),
        ("center", (35, 20, 65, 30)),
        ("top centre", (35, 0, 65, 10)),
        ([0.25, 0.9], (10, 40, 40, 50)),
    ],
)
def test_a_stamp_keeps_its_shape_and_lies_where_it_is_told(place, box):
    assert box_of(pasted(WHITE, place=place)) == box


def test_a_random_place_depends_on_the_photo_alone_and_is_never_cut():
    boxes = [box_of(pasted(WHITE, str(photo))) for photo in [*range(30), 0]]
    assert (len(set(boxes)) > 25, boxes[0]) == (True, boxes[-1])
    assert {(right - left, bottom - top) for left, top, right, bottom in boxes} == {(30, 10)}


def test_a_stamp_is_blended_by_its_transparency():
    assert set(pasted(Image.new("RGBA", (30, 10), (255, 255, 255, 51))).ravel()) == {0, 51}


@pytest.mark.parametrize(
    ("picture", "keys", "message"),
    [
        (Image.new("RGBA", (10, 20), "red"), {}, r"logo.png is larger than the image sea.jpg.*30 × 60.*below 0\.25"),
        (WHITE, {"size": 30}, "the stamp logo.png is larger than the image"),
        (Image.new("RGBA", (10, 10)), {}, "logo.png is wholly transparent"),
        (WHITE, {"place": "top lft"}, "Did you mean 'top left'"),
        (WHITE, {"match": "site"}, "need no match"),
    ],
)
def test_a_stamp_that_cannot_work_is_refused(picture, keys, message):
    with pytest.raises(StudyError, match=message):
        pasted(picture, **keys)


@pytest.fixture
def folder(tmp_path):
    for seed, side in enumerate(("with", "without")):
        write_photos(tmp_path / side, 3, seed)
    return tmp_path


def paired(folder):
    shown, plain = (ImageSource(place=side, folder=folder / side) for side in ("with", "without"))
    photos, twins = Pairing(place="concepts.ruler", plain=plain).choose(shown, None, folder / "cache")
    return {photos.files[photo]: twins.files[twin] for photo, twin in photos.twins.items()}, photos


def test_pairs_go_by_name_whatever_the_format_and_each_is_one_group(folder):
    Image.open(folder / "without/001.png").save(folder / "without/001.JPG")
    (folder / "without/001.png").unlink()
    names, photos = paired(folder)
    assert names == {"000.png": "000.png", "001.png": "001.JPG", "002.png": "002.png"}
    assert photos.groups[digest_of_file(folder / "with/002.png")] == digest_of_file(folder / "without/002.png")


@pytest.mark.parametrize(("side", "other"), [("with", "without"), ("without", "with")])
def test_a_photo_without_its_pair_is_named(folder, side, other):
    (folder / other / "001.png").unlink()
    with pytest.raises(StudyError, match=f"concepts.ruler: '{side}' has 001.png, but '{other}' has no image"):
        paired(folder)


def test_a_pair_of_equal_photos_is_named(folder):
    shutil.copy(folder / "with/002.png", folder / "without")
    with pytest.raises(StudyError, match=r"002\.png cannot show the cue"):
        paired(folder)
