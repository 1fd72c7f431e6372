import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

from photo_sets import decode
from projects import write_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.framing import Framing
from robust_tcav.images.selection import Selection
from robust_tcav.store.packs import DECODING, Store
from robust_tcav.store.required_rows import ExtractionSettings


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


def write_tiff(file, data, bits, photometric=1, sample_format=1):
    """Of 2 × 2 grey pixels, byte by byte."""
    tags = {256: 2, 257: 2, 258: bits, 259: 1, 262: photometric, 273: 8, 278: 2, 279: len(data), 339: sample_format}
    entries = b"".join(struct.pack("<HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    file.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", 9) + entries + bytes(4))
    return file


@pytest.mark.parametrize(
    ("data", "keys"),
    [
        (struct.pack("<4H", 65535, 52428, 13107, 0), {"bits": 16, "photometric": 0}),
        (bytes([255, 204, 51, 0]), {"bits": 8, "photometric": 0}),
        (bytes.fromhex("000333cccfff"), {"bits": 12}),
        (struct.pack("<4h", -32768, -19661, 19660, 32767), {"bits": 16, "sample_format": 2}),
        (struct.pack("<4b", -128, -77, 76, 127), {"bits": 8, "sample_format": 2}),
    ],
)
def test_a_tiff_runs_from_black_to_white_as_its_tags_say(tmp_path, data, keys):
    file = write_tiff(tmp_path / "scan.tif", data, **keys)
    assert decode(file, digest_of_file(file), Framing(2, 2, 1, "crop")).ravel().tolist() == [0, 51, 204, 255]


@pytest.mark.parametrize(
    ("decoding", "has_new_resizing", "outdated"),
    [(1, False, ["inverted", "scan"]), (2, False, ["scan"]), (2, True, ["scan", "large"]), (DECODING, True, [])],
)
def test_rows_that_an_earlier_release_misread_are_not_reused(tmp_path, decoding, has_new_resizing, outdated):
    files = {
        "right": write_tiff(tmp_path / "a.tif", bytes(8), 16),
        "inverted": write_tiff(tmp_path / "b.tif", bytes(8), 16, 0),
        "scan": Path(shutil.copy(get_testdata_file("CT_small.dcm"), tmp_path)),
        "large": write_photos(tmp_path, 1, 0) / "000.png",
    }
    digests = {name: digest_of_file(file) for name, file in files.items()}
    photos = ImageSet(folder=tmp_path, files={digests[name]: file.name for name, file in files.items()})
    selection = Selection(classes={}, concepts={"c": photos}, negatives={}, control_of={}, left_out={})
    info = SimpleNamespace(key="key", has_new_resizing=has_new_resizing, framing=Framing(2, 2, 1, "crop"))
    model, row_store = SimpleNamespace(info=info, layers=["layer"]), Store(tmp_path / "key").activations("layer")

    def missing():
        return ExtractionSettings(target="logit", stores=tmp_path).required_rows(selection, model).missing()

    row_store.add(list(digests.values()), np.zeros((4, 1), "f4"), decoding)
    assert set(missing()) == {digests[name] for name in outdated}
    for name in outdated:
        row_store.add([digests[name]], np.ones((1, 1), "f4"))
    assert missing() == []
    rows = Store(tmp_path / "key").activations("layer").rows(list(digests.values()))[:, :]
    assert rows.ravel().tolist() == [name in outdated for name in files]


def test_a_turned_jpeg_with_a_mistyped_tag_is_upright(tmp_path):
    entries = struct.pack("<HHIH2x", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")  # text, not a ratio
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4)
    pixels = np.repeat([[0, 255]], 8, axis=1).repeat(8, axis=0).astype(np.uint8)  # black on the left
    upright = decoded(tmp_path, Image.fromarray(pixels), (16, 8), format="jpeg", exif=exif)
    np.testing.assert_allclose(upright[..., 0], pixels.T, atol=3)
