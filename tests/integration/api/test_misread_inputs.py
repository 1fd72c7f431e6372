"""Sets and outputs that would be misread are refused, or read rightly."""

import keras
import nibabel
import numpy as np
import pydicom
import pytest
import torch
from pydicom.data import get_testdata_file
from torch import nn

import robust_tcav
from frameworks import FRAMEWORKS
from marks import PHOTOS, mark_module, mark_network
from robust_tcav import Model, StudyError

FEW = {"sets": 2, "sizes": 10, "seeds": 1, "reliance": False}


def score_of(model, own, concept, negatives, **keys):
    return robust_tcav.score(model, {1: own}, {"cue": concept}, negatives, **FEW | keys)


def normalised(name):
    return (PHOTOS[name] / 255 - 0.45) / 0.225


@pytest.mark.parametrize(
    ("own", "others"),
    [(normalised("sea"), PHOTOS.get), (PHOTOS["sea"] / 255, PHOTOS.get), (PHOTOS["sea"] / 255, normalised)],
    ids=["normalised beside bytes", "shares beside bytes", "shares beside normalised"],
)
def test_sets_on_different_scales_are_refused(own, others):
    with pytest.raises(StudyError, match="Give every set on one scale"):
        score_of(mark_module(32), own, others("marked"), others("random"), preprocess=lambda batch: batch)


def test_sets_on_one_scale_are_taken_also_if_one_is_dark():
    own, others = normalised("sea"), (normalised("marked"), normalised("random"))
    assert len(score_of(mark_module(32), own, *others, preprocess=lambda batch: batch).summary)
    assert len(
        score_of(mark_module(32), PHOTOS["sea"] // 64, PHOTOS["marked"], PHOTOS["random"], pixels=(0, 1)).summary
    )


def test_a_later_negative_set_and_a_deeper_one_are_checked_too():
    for odd_one in (normalised("random"), PHOTOS["random"].astype(np.uint16) * 257):
        with pytest.raises(StudyError, match="Give every set on one scale"):
            negatives = [PHOTOS["random"], PHOTOS["plain"], odd_one]
            robust_tcav.score(mark_module(32), {1: PHOTOS["sea"]}, {"cue": PHOTOS["marked"]}, negatives, preprocess=abs)


def test_dark_floats_and_masks_are_not_taken_for_another_scale():
    assert len(score_of(mark_module(32), PHOTOS["sea"] / 27, PHOTOS["marked"], PHOTOS["random"], pixels=(0, 1)).summary)
    masks = (PHOTOS["marked"] > 128).astype(np.uint8)
    assert len(score_of(mark_module(32), PHOTOS["sea"] / 255, masks, PHOTOS["random"] / 255, preprocess=abs).summary)


def folders_of(folder, save, odd_one):
    """Three folders of 12 files, of which the concept's are saved as the odd one."""
    rng = np.random.default_rng(0)
    for name in ("class", "concept", "negatives"):
        (folder / name).mkdir()
        for number in range(24 if name == "negatives" else 12):
            save(folder / name / str(number), rng, odd_one and name == "concept")
    return [folder / name for name in ("class", "concept", "negatives")]


def save_ct(stem, rng, is_odd):
    scan = pydicom.dcmread(get_testdata_file("CT_small.dcm"))
    scan.set_pixel_data(rng.integers(900, 1200, (16, 16), "i2"), "MONOCHROME2", 16)
    scan.WindowCenter, scan.WindowWidth = (-600, 1500) if is_odd else (40, 400)
    scan.save_as(stem.with_suffix(".dcm"))


def test_cts_with_different_windows_need_one_range(tmp_path):
    folders, keys = folders_of(tmp_path, save_ct, odd_one=True), {"pixels": (0, 1), "size": 16}
    with pytest.raises(StudyError, match=r"has the window .* value_range"):
        score_of(mark_module(32), *folders, **keys)
    assert len(score_of(mark_module(32), *folders, value_range=(-160, 240), **keys).summary)


def save_dark_scan(stem, rng, _):
    scan, pixels = pydicom.dcmread(get_testdata_file("MR_small.dcm")), rng.integers(1000, size=(16, 16), dtype="u2")
    pixels[0, 0] = 60_000
    scan.set_pixel_data(pixels, "MONOCHROME2", 16)
    del scan.WindowCenter, scan.WindowWidth
    scan.save_as(stem.with_suffix(".dcm"))


def test_scans_that_would_be_blank_but_for_a_marker_need_a_range(tmp_path):
    with pytest.raises(StudyError, match="nearly blank"):
        score_of(mark_module(32), *folders_of(tmp_path, save_dark_scan, False), pixels=(0, 1), size=16)


def save_volume(stem, rng, is_odd):
    image = nibabel.Nifti1Image(rng.random((4, 5, 6), np.float32), np.diag([-1.0 if is_odd else 1, 1, 1, 1]))
    nibabel.save(image, stem.with_suffix(".nii"))


def test_volumes_in_different_orientations_need_one(tmp_path):
    layers = [keras.layers.Conv3D(3, 2, name="middle"), keras.layers.Flatten(), keras.layers.Dense(2, "softmax")]
    model, folders = keras.Sequential([keras.Input((4, 5, 6, 1)), *layers]), folders_of(tmp_path, save_volume, True)
    with pytest.raises(StudyError, match=r"has the orientation (RAS|LAS), but .* orientation: RAS"):
        score_of(model, *folders, layers="middle")
    assert len(score_of(model, *folders, layers="middle", orientation="RAS").summary)


def ending_in(framework, ending):
    """The network of the mark, with `ending(operations, logits)` as its output."""
    if framework == "keras":
        net = mark_network(32)
        net.layers[-1].activation = keras.activations.linear
        return keras.Model(image := keras.Input((16, 16, 3)), ending(keras.ops, net(image)))

    class Ending(nn.Module):
        def forward(self, logits):
            return ending(torch, logits)

    return mark_module(32).append(Ending())


def remapped(operations, logits):
    """So that a threshold of 0.3 lies at one half."""
    p = operations.sigmoid(logits)
    return operations.where(p < 0.3, p / 0.6, 0.5 + (p - 0.3) / 1.4)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_remapped_sigmoids_are_read_as_probabilities(framework):
    net, images = ending_in(framework, remapped), np.float32(PHOTOS["sky"][:4] / 255)
    p = net(images).numpy() if framework == "keras" else net(torch.tensor(images).movedim(3, 1)).numpy(force=True)
    model = Model(net, pixels=(0, 1), size=16, head="sigmoid").loaded
    np.testing.assert_allclose(model.logits(images), np.log(p / (1 - p)), atol=1e-3)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_probabilities_from_another_function_are_not_taken_for_logits(framework):
    net = ending_in(framework, lambda operations, logits: 0.5 + 0.5 * operations.tanh(logits / 2))
    with pytest.raises(StudyError, match="returns probabilities"):
        score_of(net, PHOTOS["sea"], PHOTOS["marked"], PHOTOS["random"], pixels=(0, 1), head="sigmoid")
