"""A model in memory still belongs to its owner, who may train it or use it from several threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import robust_tcav
from frameworks import FRAMEWORKS, tiny_model
from robust_tcav import Model, StudyError
from rows import some

PHOTOS = np.random.default_rng(0).integers(256, size=(3, 10, 8, 8, 3), dtype=np.uint8)


def score(model, **keys):
    return robust_tcav.score(
        model, {0: PHOTOS[0]}, {"c": PHOTOS[1]}, [PHOTOS[2]], layers="first", reliance=False, seeds=1, **keys
    )


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_cav_is_refused_once_the_weights_were_changed_in_place(framework, tmp_path):
    model = Model(net := tiny_model(framework), pixels=(-1, 1), size=8)
    (cav := score(model).cav("c")).apply(model, PHOTOS[0])
    net.weights[0].assign(-net.weights[0]) if framework == "keras" else next(net.parameters()).data.neg_()
    with pytest.raises(StudyError, match="other weights"):
        cav.apply(model, PHOTOS[0])
    assert len(score(model).cav("c").apply(Model(net, pixels=(-1, 1), size=8), PHOTOS[0])) == 10

    cav.save(file := tmp_path / "cav.h5")
    file.write_bytes(file.read_bytes().replace(cav.vector[:4].tobytes(), bytes(32)))
    with pytest.raises(StudyError, match="damaged"):
        robust_tcav.load_cav(file)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_two_threads_score_one_model_alike(framework):
    net = tiny_model(framework)
    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(lambda _: score(net, pixels=(-1, 1)).scores, range(4))
    for other in some(others):
        pd.testing.assert_frame_equal(first, other)


def test_each_model_imports_its_own_neighbours(tmp_path):
    for classes in (2, 3):
        (folder := tmp_path / str(classes)).mkdir()
        (folder / "own_settings.py").write_text(f"CLASSES = {classes}")
        build = "lambda: nn.Sequential(nn.Flatten(), nn.Linear(12, own_settings.CLASSES))"
        (folder / "net.py").write_text(f"import own_settings\nfrom torch import nn\nbuild = {build}")
    for classes in (2, 3, 2):
        assert Model(f"{tmp_path}/{classes}/net.py:build", pixels=(0, 1), size=2).info.class_count == classes
