import numpy as np
import pytest
from PIL import Image

from projects import write_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.inputs.decoding import decode
from robust_tcav.inputs.framing import Framing


@pytest.fixture
def folder(tmp_path):
    return write_photos(tmp_path / "photos", 40, seed=0)


def decoded(tmp_path, image, size, resize="crop", **options):
    image.save(file := tmp_path / "photo.png", **options)
    return decode(file, digest_of_file(file), Framing(*size, 3, resize, "bicubic"))


def test_a_photo_of_the_right_size_is_not_resampled(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(6, 9, 3), dtype=np.uint8)
    np.testing.assert_array_equal(decoded(tmp_path, Image.fromarray(pixels), (6, 9)), pixels)
    exif = Image.Exif()
    exif[0x0112] = 6  # shown a quarter turn clockwise
    np.testing.assert_array_equal(decoded(tmp_path, Image.fromarray(np.rot90(pixels)), (6, 9), exif=exif), pixels)


@pytest.mark.parametrize(("resize", "left", "top"), [("crop", 200, 200), ("stretch", 50, 200), ("pad", 50, 0)])
def test_a_wide_photo_is_cropped_stretched_or_padded(tmp_path, resize, left, top):
    pixels = np.full((30, 90), 200, np.uint8)
    pixels[:, :20] = 50
    framed = decoded(tmp_path, Image.fromarray(pixels), (30, 30), resize)
    assert (framed[15, 0, 0], framed[0, 15, 0]) == (left, top)


def test_sixteen_bits_are_scaled_and_transparency_is_white(tmp_path):
    assert decoded(tmp_path, Image.fromarray(np.full((2, 2), 257 * 100, np.uint16)), (2, 2)).max() == 100
    assert decoded(tmp_path, Image.new("RGBA", (2, 2), (0, 0, 0, 0)), (2, 2)).min() == 255


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_pixels_of_unknown_range_are_refused(tmp_path, dtype):
    with pytest.raises(StudyError, match="range is unknown"):
        decoded(tmp_path, Image.fromarray(np.full((2, 2), 200, dtype)), (2, 2), format="tiff")


@pytest.mark.parametrize("kept", [0, 100])
def test_a_damaged_photo_is_named(folder, kept):
    file = folder / "007.png"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(StudyError, match=r"007\.png cannot be read"):
        decode(file, digest_of_file(file), Framing(8, 8, 3, "crop"))


def test_a_photo_that_changed_is_not_stored_under_its_old_digest(folder):
    with pytest.raises(StudyError, match="changed during the run"):
        decode(folder / "000.png", digest_of_file(folder / "001.png"), Framing(8, 8, 3, "crop"))
