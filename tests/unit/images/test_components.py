import numpy as np
import pytest
from PIL import ExifTags, Image

from projects import REPOSITORY
from robust_tcav.core.messages import StudyError
from robust_tcav.images.components import Component, Cover, read_component
from robust_tcav.images.decoding import framed
from robust_tcav.images.editing import covered
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.framing import Framing
from robust_tcav.images.image_files import upright, upright_size
from robust_tcav.images.overlaps import unscored

STORED = REPOSITORY / "tests/stored/component-1.json"
COVER = Cover(photo="a", box=((0.5, 0), (1, 0.25)), source=(0, 0.5))


@pytest.mark.parametrize("size", [(300, 200), (200, 300), (500, 400)])
@pytest.mark.parametrize(("resize", "share"), [("stretch", 1), ("crop", 1), ("crop", 0.8), ("pad", 1)])
def test_a_place_in_what_the_network_sees_leads_back_to_the_photo(size, resize, share):
    photo, framing = Image.new("RGB", size), Framing(400, 500, 3, resize, crop_share=share)
    left, top = round(0.35 * size[0]), round(0.6 * size[1])
    photo.paste("white", (left - 3, top - 3, left + 3, top + 3))
    y, x = np.argwhere(framed(photo, framing)[..., 0] > 60).mean(axis=0) + 0.5
    assert framing.in_photo(np.array([x / 500, y / 400]), size) == pytest.approx([0.35, 0.6], abs=0.01)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_a_turned_photo_has_its_upright_size(tmp_path, suffix):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (30, 20)).save(file := tmp_path / f"turned.{suffix}", exif=exif)
    assert upright_size(file) == upright(Image.open(file)).size == (20, 30)


def test_a_broken_link_is_named(tmp_path):
    (tmp_path / "gone.png").symlink_to(tmp_path / "nothing")
    with pytest.raises(StudyError, match=r"links lead to no file: gone.png"):
        ImageSource(place="photos", folder=tmp_path).list_photos()


def test_a_cover_replaces_its_box_and_leaves_the_rest():
    pixels = np.random.default_rng(0).integers(256, size=(80, 120, 3), dtype=np.uint8)
    edited = np.asarray(covered(Image.fromarray(pixels), COVER))
    assert np.array_equal(edited[:18, 62:], pixels[40:58, 2:60])
    assert np.array_equal(edited[22:], pixels[22:]) and np.array_equal(edited[:, :58], pixels[:, :58])


def test_a_component_is_scored_neither_where_it_was_found_nor_in_those_groups():
    photos = ImageSet(folder=".", files={name: name for name in "abcdef"}, groups={"b": "patient", "c": "patient"})
    component = Component(of_class="x", number=1, layer="", covers=[COVER], found_in=["a", "b"])
    assert unscored(photos, photos.covered(component, "concepts.mark"), []) == ["a", "b", "c"]
    ungrouped = photos.model_copy(update={"groups": {}})
    assert unscored(photos, ungrouped.covered(component, "concepts.mark"), []) == ["a", "b", "c"]
    with pytest.raises(StudyError, match=r"concepts.mark: .* 1 cannot be found there. Give found_in"):
        photos.only("bcd").covered(component, "concepts.mark")


def test_the_first_format_opens_whole_also_as_windows_saves_it(tmp_path):
    expected = Component(of_class="sea", number=2, layer="conv", covers=[COVER], found_in=["a", "b"])
    (tmp_path / "saved.json").write_text(STORED.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_component(STORED, "") == read_component(tmp_path / "saved.json", "") == expected


@pytest.mark.parametrize("text", ["", "[]", STORED.read_text()[:-20], STORED.read_text().replace(": 1,", ": 2,", 1)])
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(StudyError, match=r"concepts.mark.component: .*other.json is not a component"):
        read_component(tmp_path / "other.json", "concepts.mark")
