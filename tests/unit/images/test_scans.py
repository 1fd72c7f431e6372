"""Arrays, NIfTI and DICOM files."""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

from photo_sets import decode
from projects import write_photos
from robust_tcav.api.images import gather
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.images.array_files import read_array
from robust_tcav.images.arrays import with_cells
from robust_tcav.images.folders import ImageSet, ImageSource
from robust_tcav.images.framing import NOT_RESIZED, Framing
from robust_tcav.images.further_inputs import digest_with
from robust_tcav.images.overlaps import related
from robust_tcav.images.stamps import Stamp

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # pydicom's, of its own faulty samples
SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"
VOLUME = Framing(3, 4, 1, NOT_RESIZED, depth=2, rank=3, has_scaling=False)


def read(file, framing):
    return decode(file, digest_of_file(file), framing)


def as_pydicom_shows(file):
    scan = pydicom.dcmread(file)
    values = scan.pixel_array
    if scan.PhotometricInterpretation == "PALETTE COLOR":
        values = apply_color_lut(values, scan)
    elif scan.SamplesPerPixel == 1:
        values = apply_voi_lut(apply_modality_lut(values, scan), scan)
    values = values.reshape(-1, scan.Rows, scan.Columns, 3 if values.size % 3 == 0 and values.shape[-1] == 3 else 1)
    return values.astype(float) * (-1 if scan.PhotometricInterpretation == "MONOCHROME1" else 1)


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("*.dcm")), ids=lambda file: file.name)
def test_each_of_pydicoms_samples_is_read_as_it_shows_it_or_refused_by_name(file):
    try:
        expected = as_pydicom_shows(file)
    except Exception:
        with pytest.raises(StudyError, match="cannot be read") as error:
            read(file, Framing(8, 8, 3, "stretch"))
        assert file.name in str(error.value)
        return
    frames, rows, columns, channels = expected.shape
    found = read(file, Framing(rows, columns, channels, NOT_RESIZED, depth=frames, rank=3))
    assert 0 <= found.min() < found.max() <= 255
    stretched = [(each - each.min()) / np.ptp(each) for each in (found, expected)]
    np.testing.assert_allclose(*stretched, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "levels"), [("MONOCHROME2", [0, 63.75, 127.5, 255]), ("MONOCHROME1", [255, 191.25, 127.5, 0])]
)
def test_a_scan_is_rescaled_and_windowed_at_full_precision(tmp_path, kind, levels):
    scan = pydicom.dcmread(SAMPLES / "CT_small.dcm")
    scan.set_pixel_data(np.int16([[0, 470], [520, 900]]), kind, 16)
    scan.RescaleSlope, scan.RescaleIntercept, scan.WindowCenter, scan.WindowWidth = 2, -1000, 40.5, 401
    scan.save_as(file := tmp_path / "IM0001")  # -1000, -60, 40 and 800 in a window from -160 to 240
    np.testing.assert_allclose(read(file, Framing(2, 2, 1, "stretch")).ravel(), levels, atol=1e-4)
    assert ImageSource(place="p", folder=tmp_path).list_photos() == (["IM0001"], [])


@pytest.mark.parametrize("name", ["a.npy", "a.nii", "a.nii.gz"])
def test_a_volume_keeps_its_values_and_its_axes(tmp_path, name):
    def saved(values):
        file = tmp_path / name
        np.save(file, values) if name == "a.npy" else nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), file)
        return file

    values = np.random.default_rng(0).normal(0, 1000, (2, 3, 4)).astype("f4")
    assert np.array_equal(read(saved(values), VOLUME)[..., 0], values)
    with pytest.raises(StudyError, match="Save its axes in that order"):
        read(saved(values.T), VOLUME)
    with pytest.raises(StudyError, match="NaN"):
        read(saved(values * np.nan), VOLUME)
    (file := saved(values)).write_bytes(file.read_bytes()[:100])
    with pytest.raises(StudyError, match=f"{name} cannot be read"):
        read(file, VOLUME)


def test_an_array_is_scaled_only_as_the_study_says(tmp_path):
    np.save(file := tmp_path / "a.npy", np.float32([[[-1, 0.5]]] * 5))  # channels first
    framing = Framing(1, 2, 5, NOT_RESIZED)
    for keys, levels in [
        ({}, [-1, 0.5]),
        ({"usual_range": (-1, 1)}, [0, 191.25]),
        ({"value_range": (0, 1)}, [0, 127.5]),
    ]:
        assert read(file, replace(framing, **keys))[0, :, 4].tolist() == levels
    with pytest.raises(StudyError, match="Give the model value_range"):
        read(file, replace(framing, usual_range=(0, 1)))


def test_a_pickle_in_an_array_is_not_read(tmp_path):
    np.save(file := tmp_path / "a.npy", np.array([print], object))
    with pytest.raises(StudyError, match="not a whole array of numbers"):
        read(file, VOLUME)


def test_a_stamp_on_an_array_is_as_on_an_image(tmp_path):
    photo = write_photos(tmp_path, 1, 0) / "000.png"
    np.save(array := tmp_path / "a.npy", np.asarray(Image.open(photo)))
    Image.new("RGBA", (4, 4), (255, 0, 0, 128)).save(logo := tmp_path / "logo.png")
    stamp = Stamp(file=logo, digest=digest_of_file(logo), size=0.5, place=(0, 0), seed=0)
    stamped = (decode(file, digest_of_file(file), Framing(8, 8, 3, "crop"), stamp) for file in (array, photo))
    np.testing.assert_allclose(*stamped, atol=1)


def folder_of(folder, images, scans):
    write_photos(folder, images, 0)
    for number in range(scans):
        shutil.copy(SAMPLES / "CT_small.dcm", folder / f"{number}.dcm")
    return ImageSource(place="p", folder=folder)


@pytest.mark.parametrize(("images", "scans", "taken"), [(3, 20, ".dcm"), (20, 3, ".png")])
def test_of_images_and_scans_the_common_kind_is_taken(tmp_path, images, scans, taken):
    photos, passed_over = folder_of(tmp_path, images, scans).list_photos()
    assert ([Path(name).suffix for name in photos], len(passed_over)) == ([taken] * 20, 3)


def test_a_mask_beside_every_scan_is_not_taken_for_the_scan(tmp_path):
    with pytest.raises(StudyError, match="either kind could be meant"):
        folder_of(tmp_path, 5, 5).list_photos()


def levels_of(folder, stored, **fields):
    """Of one row of a radiograph with 12 bits."""
    scan = pydicom.dcmread(SAMPLES / "CT_small.dcm")
    scan.Modality = "DX"
    del scan.RescaleSlope, scan.RescaleIntercept, scan.PixelPaddingValue
    if "PixelPaddingValue" in fields:
        scan.add_new("PixelPaddingValue", "US", 0)
    if isinstance(stored[0], float):
        scan.set_pixel_data(np.zeros((1, len(stored)), "u2"), "MONOCHROME2", 16)
        del scan.PixelData, scan.BitsStored, scan.HighBit, scan.PixelRepresentation
        scan.BitsAllocated, scan.FloatPixelData = 32, np.float32(stored).tobytes()
    else:
        scan.set_pixel_data(np.uint16([stored]), "MONOCHROME2", 12)
    scan.update(fields)
    scan.save_as(file := folder / "scan.dcm")
    try:
        return read(file, Framing(1, len(stored), 1, "stretch")).ravel().round().tolist()
    except StudyError as error:
        return str(error)


def test_a_table_of_8_bits_on_pixels_of_12_keeps_a_ramp(tmp_path):
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, 8])
    table.add_new("LUTData", "US", [level // 16 for level in range(4096)])
    assert levels_of(tmp_path, [0, 1000, 2000, 3000, 4095], VOILUTSequence=[table]) == [0, 62, 125, 187, 255]


@pytest.mark.parametrize("marker", [2000, 4095])
def test_without_a_window_a_bright_marker_changes_no_other_pixel(tmp_path, marker):
    assert levels_of(tmp_path, [819, 1638, marker])[:2] == [51, 102]


def test_a_ct_without_a_window_shows_all_hounsfield_units(tmp_path):
    assert levels_of(tmp_path, [819, 1638], Modality="CT", RescaleSlope=1, RescaleIntercept=-1024) == [51, 102]


@pytest.mark.parametrize("kind", ["MONOCHROME1", "MONOCHROME2"])
def test_padding_is_black(tmp_path, kind):
    window = {"WindowCenter": 2048, "WindowWidth": 4096, "PhotometricInterpretation": kind}
    assert levels_of(tmp_path, [2000, 2050], PixelPaddingValue=2000, **window) == [0, pytest.approx(127.5, abs=1)]


def test_float_pixels_take_their_window_or_need_a_range(tmp_path):
    assert levels_of(tmp_path, [0.0, 0.2, 0.8], WindowCenter=0.25, WindowWidth=0.5) == [0, 102, 255]
    assert "needs value_range" in levels_of(tmp_path, [0.0, 0.2, 0.8])


def test_an_empty_rescale_is_none(tmp_path):
    assert levels_of(tmp_path, [0, 819, 4095], RescaleSlope=None, RescaleIntercept=None) == [0, 51, 255]


def test_a_volume_of_bytes_is_scaled_like_an_image(tmp_path):
    values = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), file := tmp_path / "a.nii")
    np.save(array := tmp_path / "a.npy", values)
    framing = replace(VOLUME, has_scaling=True, usual_range=(0, 1))
    assert read_array(file.read_bytes(), file.name).dtype == np.uint8
    assert np.array_equal(read(file, framing), read(array, framing))


def test_a_volume_is_turned_to_the_models_orientation(tmp_path):
    values = np.random.default_rng(0).random((2, 3, 4), np.float32)
    # The same body, with its first two axes running the other way.
    nibabel.save(nibabel.Nifti1Image(values[::-1, ::-1], np.diag([-1, -1, 1, 1.0])), file := tmp_path / "a.nii")
    assert np.array_equal(read(file, replace(VOLUME, orientation="RAS"))[..., 0], values)


@pytest.mark.parametrize(("package", "name", "extra"), [("pydicom", "a.dcm", "dicom"), ("nibabel", "a.nii", "nifti")])
def test_a_missing_reader_is_named_with_its_extra(tmp_path, monkeypatch, package, name, extra):
    monkeypatch.setitem(sys.modules, package, None)
    (tmp_path / name).write_bytes(b"")
    with pytest.raises(StudyError, match=rf"pip install {package}, or install robust-tcav\[{extra}\]"):
        read(tmp_path / name, Framing(8, 8, 3, "crop"))


def test_each_frame_has_its_own_rescale_and_one_slice_is_no_volume(tmp_path):
    scan = pydicom.dcmread(SAMPLES / "CT_small.dcm")
    with pytest.raises(StudyError, match="Slices are not joined"):
        read(SAMPLES / "CT_small.dcm", Framing(2, 2, 1, "stretch", depth=2, rank=3))
    scan.set_pixel_data(np.full((2, 2, 2), 100, "i2"), "MONOCHROME2", 16)
    scan.PerFrameFunctionalGroupsSequence = [pydicom.Dataset(), pydicom.Dataset()]
    for frame, slope in zip(scan.PerFrameFunctionalGroupsSequence, (1, 5), strict=True):
        frame.PixelValueTransformationSequence = [own := pydicom.Dataset()]
        own.RescaleSlope, own.RescaleIntercept = slope, 0
    scan.save_as(file := tmp_path / "IM0001")
    found = read(file, Framing(2, 2, 1, "stretch", depth=2, rank=3, value_range=(0, 1000)))
    assert found[:, 0, 0, 0].tolist() == [25.5, 127.5]
    assert ImageSet(folder=tmp_path, files={}, passed_over=["IM0001", "README"]).unread == ["IM0001"]


@pytest.mark.parametrize(
    ("levels", "expected"), [(np.uint16([[0, 1000, 3000]]), [0, 127.5, 255]), (np.uint8([[0, 9, 200]]), [0, 9, 200])]
)
def test_a_value_range_applies_to_deep_images_alone(tmp_path, levels, expected):
    (image := Image.fromarray(levels)).save(file := tmp_path / "a.png")
    framing = Framing(1, 3, 1, "stretch", value_range=(0, 2000))
    found = [photo.pixels(framing).ravel().tolist() for photo in gather([file, image], "photos", lambda: None)]
    assert found == [expected, expected]


def test_a_file_is_the_same_photo_whatever_its_further_inputs(tmp_path):
    copy, row = (ImageSet(folder=tmp_path, files={key: "a"}) for key in ("a" * 64, digest_with("a" * 64, {"age": 3})))
    assert related(row, [copy]) == set(row.files) != set(copy.files)


def test_a_default_hides_no_misspelt_input():
    with pytest.raises(StudyError, match="Did you mean 'age'"):
        with_cells(np.zeros((1, 1, 1)), Framing(1, 1, 1, "stretch", columns=(("age", 50),)), {"agee": 61}, "a")
