import numpy as np
import pytest
from PIL import ExifTags, Image

from projects import REPOSITORY, write_photos
from robust_tcav.core.messages import StudyError
from robust_tcav.images.components import Component, read_component
from robust_tcav.images.decoding import framed
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import InputImage
from robust_tcav.images.image_files import upright, upright_size
from robust_tcav.images.masks import as_text, box_mask, from_text
from robust_tcav.images.overlaps import unscored
from robust_tcav.images.region_sources import RegionSource
from robust_tcav.images.regions import Region

STORED = [REPOSITORY / f"tests/stored/component-{version}.json" for version in (1, 2)]
REGION = Region(photo="a", mask=as_text(box_mask([0.5, 0, 1, 0.25])), source=as_text(box_mask([0, 0.5, 0.5, 0.75])))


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


def test_a_cover_replaces_its_region_with_its_source_and_leaves_the_rest():
    pixels = np.random.default_rng(0).integers(256, size=(64, 128, 3), dtype=np.uint8)
    edited = InputImage(0, "a", pixels, edit=REGION.cover()).decoded(Framing(64, 128, 3, "stretch"))
    assert np.array_equal(edited[:16, 64:], pixels[32:48, :64])
    assert np.array_equal(edited[21:], pixels[21:]) and np.array_equal(edited[:, :59], pixels[:, :59])


def test_a_component_is_scored_neither_where_it_was_found_nor_in_those_groups(tmp_path):
    source = ImageSource(place="classes.x", folder=write_photos(tmp_path / "x", 6, 0))
    photos = source.read(tmp_path)
    first, second, third, *_ = photos.files
    regions = [REGION.model_copy(update={"photo": first})]
    component = Component(of_class="x", number=1, layer="", regions=regions, found_in=[first, second])

    def examples():
        return RegionSource(place="concepts.mark", images={"": source}, component=component).choose(set(), tmp_path)[0]

    grouped = photos.model_copy(update={"groups": {second: "patient", third: "patient"}})
    assert unscored(grouped, examples(), []) == [first, second, third]
    source.photos = grouped
    assert unscored(grouped, examples(), []) == [first, second, third]
    source.photos = photos.only([second, third])
    with pytest.raises(StudyError, match=r"concepts.mark: .* 1 cannot be found there. Give found_in"):
        examples()


@pytest.mark.parametrize("stored", STORED, ids=lambda file: file.stem)
def test_each_format_opens_whole_also_as_windows_saves_it(tmp_path, stored):
    (tmp_path / "saved.json").write_text(stored.read_text(), encoding="utf-8-sig", newline="\r\n")
    component = read_component(stored, "")
    assert component == read_component(tmp_path / "saved.json", "")
    assert (component.of_class, component.number, component.layer, component.found_in) == ("sea", 2, "conv", ["a", "b"])
    [region] = component.regions
    corners = [np.argwhere(from_text(mask))[[0, -1]].tolist() for mask in (region.mask, region.source)]
    assert (region.photo, corners) == ("a", [[[0, 128], [63, 255]], [[128, 0], [191, 127]]])


FIRST, SECOND = (file.read_text() for file in STORED)


@pytest.mark.parametrize(
    "text",
    ["", "[]", FIRST[:-20], FIRST.replace(": 1,", ": 3,", 1), SECOND.replace('"mask": "', '"mask": "AAAA')],
    ids=len,
)
def test_another_file_is_refused(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(StudyError, match=r"concepts.mark.component: .*other.json is not a component"):
        read_component(tmp_path / "other.json", "concepts.mark")
