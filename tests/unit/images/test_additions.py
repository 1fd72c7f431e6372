"""Edits, and stamps that take their size from the class images."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from robust_tcav.core.messages import StudyError
from robust_tcav.images.filters import BUILT_IN, filter_named, filter_of
from robust_tcav.images.framing import Framing
from robust_tcav.images.image import InputImage
from robust_tcav.images.stamp_search import as_shown_in
from robust_tcav.images.stamps import Stamp

FRAMING = Framing(32, 32, 3, "stretch")
PIXELS = np.random.default_rng(0).integers(60, 200, (32, 32, 3), np.uint8)


def edited(edit, pixels=PIXELS, framing=FRAMING):
    return InputImage(0, "a", pixels, edit=edit).decoded(framing)


def test_each_built_in_edit_does_what_it_says():
    blur, jpeg, noise, grey, dark = (edited(filter_named(name, "", 0)).astype(float) for name in BUILT_IN)
    assert np.diff(blur, axis=0).std() < np.diff(PIXELS.astype(float), axis=0).std() / 2
    assert 0 < np.abs(jpeg - PIXELS).mean() < 60 and jpeg.mean() == pytest.approx(PIXELS.mean(), abs=3)
    assert (noise - PIXELS).std() == pytest.approx(10, abs=1)
    assert np.abs(grey - np.asarray(Image.fromarray(PIXELS).convert("L"))[..., None]).max() <= 1
    assert np.abs(dark - 0.6 * PIXELS).max() <= 0.5


def test_the_resizing_of_a_large_image_does_not_undo_an_edit():
    large = PIXELS.repeat(20, axis=0).repeat(20, axis=1)
    changes = edited(filter_named("noise", "", 0), large).astype(float) - edited(None, large)
    assert changes.std() == pytest.approx(10, abs=1)


def test_an_edit_is_renamed_by_a_change_to_a_file_that_it_reads(tmp_path):
    (tmp_path / "level").write_text("10")
    code = f"def darker(image):\n    return image.point(lambda x: x - int(open({str(tmp_path / 'level')!r}).read()))"
    (tmp_path / "edits.py").write_text(code)
    first = filter_named(f"{tmp_path}/edits.py:darker", "", 0)
    assert np.array_equal(edited(first), PIXELS - 10)
    assert filter_named(f"{tmp_path}/edits.py:darker", "", 0) == first
    (tmp_path / "level").write_text("20")
    assert filter_named(f"{tmp_path}/edits.py:darker", "", 0).digest != first.digest


@pytest.mark.parametrize("function", [lambda image: None, lambda image: image / 2])
def test_a_function_that_fails_is_told_what_it_gets(function):
    with pytest.raises(StudyError, match=r"The edit of concepts\.a fails .* It gets a Pillow image"):
        edited(filter_of(function, "concepts.a"))


def test_an_array_that_is_scaled_already_takes_no_edit():
    with pytest.raises(StudyError, match="only pixels from 0 to 255"):
        edited(filter_named("noise", "", 0), PIXELS / 255)


def text_stamp():
    picture = Image.new("RGBA", (200, 60))
    ImageDraw.Draw(picture).text((5, 0), "PROOF", (255, 255, 255, 170), ImageFont.load_default(56))
    return Stamp(file="logo.png", digest="", size=0.3, place=None, seed=0, picture=picture)


def scenes(corners):
    """Twelve, of which the first have the stamp, 40 pixels wide, at these corners."""
    noise = np.random.default_rng(0).integers(220, size=(12, 75, 100, 3), dtype=np.uint8)
    pictures = [Image.fromarray(pixels).resize((200, 150)).filter(ImageFilter.GaussianBlur(2)) for pixels in noise]
    mark = text_stamp().picture.resize((40, 12), Image.Resampling.LANCZOS)
    for picture, corner in zip(pictures, corners, strict=False):
        picture.paste(mark, corner, mark)
    return pictures


def test_a_stamp_takes_the_size_and_place_that_the_images_show():
    stamp = as_shown_in(text_stamp(), ["size", "place"], scenes([(150, 10)] * 4))
    assert (stamp.size, stamp.seen_in) == (pytest.approx(0.2, rel=0.06), 4)
    assert stamp.place == pytest.approx((170 / 200, 16 / 150), abs=0.01)


def test_a_stamp_that_wanders_keeps_a_random_place():
    stamp = as_shown_in(text_stamp(), ["size", "place"], scenes([(150, 10), (5, 100), (70, 60), (20, 20)]))
    assert (stamp.size, stamp.place) == (pytest.approx(0.2, rel=0.06), None)


@pytest.mark.parametrize(("unknown", "count"), [(["size", "place"], 0), (["size", "place"], 2), (["place"], 4)])
def test_a_stamp_stays_as_it_is_unless_several_images_show_it_at_that_size(unknown, count):
    assert as_shown_in(text_stamp(), unknown, scenes([(150, 10)] * count)) == text_stamp()
