"""What each format version stored must open in every later release. Never remake a sample: add one beside it.

A sample is the tiny network's store for four class photos, three red ones and four negatives, with the file of red's
CAVs and one CAV saved from Python. `study.yaml` made it.
"""

import shutil

import numpy as np
import pytest
import yaml

import robust_tcav
from projects import REPOSITORY, Project, read_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.store.cav_files import load_contrasts
from robust_tcav.store.packs import FORMAT_VERSION, Store
from tiny import TinyNetwork

SAMPLES = [REPOSITORY / "tests" / "stored" / f"format-{version}" for version in range(1, FORMAT_VERSION + 1)]
ERROR = {"format-1": 1e-5, "format-2": 5e-5}  # the second has 16 bits, whose steps are 3e-5
pytestmark = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def photos_of(sample, name):
    files = sorted((sample / "photos" / name).iterdir())
    return list(map(digest_of_file, files)), read_photos(files)


def test_its_store_holds_what_the_network_gives_by_hand(sample):
    store, (photos, pixels) = Store(next(sample.glob("store/*"))), photos_of(sample, "warm")
    activations, gradients = TinyNetwork().activations(pixels), TinyNetwork().gradients(pixels, 0, "logit")
    for layer in ("first", "second"):
        np.testing.assert_allclose(
            store.activations(layer).rows(photos)[:, :], activations[layer], atol=ERROR[sample.name]
        )
        np.testing.assert_allclose(
            store.gradients(layer, 0, "logit").rows(photos)[:, :], gradients[layer], atol=ERROR[sample.name]
        )
    np.testing.assert_allclose(
        store.logits().rows(photos)[:, :], activations["second"] @ TinyNetwork().last, atol=ERROR[sample.name]
    )


def test_its_cavs_are_those_by_hand(sample):
    red, random = (TinyNetwork().activations(photos_of(sample, name)[1])["first"] for name in ("red", "random"))
    mean, median = (centre(red, axis=0) - centre(random, axis=0) for centre in (np.mean, np.median))
    [contrast] = load_contrasts(sample / "cavs.h5", "first")
    rows = Store(next(sample.glob("store/*"))).activations("first").rows(contrast.concept + contrast.negatives)[:, :]
    found = contrast.cavs["mean"].coefficients[0] @ rows, contrast.cavs["median"].vectors[0]
    for vector, known in zip(
        (*found, robust_tcav.load_cav(sample / "saved.h5").vector), (mean, median, mean), strict=True
    ):
        np.testing.assert_allclose(vector, known / np.linalg.norm(known), atol=ERROR[sample.name])


def test_a_run_finds_every_photo_in_its_store(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "sample")
    shutil.copytree(sample / "store", folder / "data" / "store")
    project = Project(folder, yaml.safe_load((sample / "study.yaml").read_text()))
    assert "the network saw 0 images; 11 came from the store" in project.make_tables().output
