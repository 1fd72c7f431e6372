import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import robust_tcav
from projects import read_photos
from robust_tcav import Model, StudyError
from tiny import TinyNetwork, tiny_project

LABELS = ["warm", "green", "cold"]
SETTINGS = {"layers": ["first", "second"], "sets": 3, "sizes": [10, 20], "seeds": 2, "methods": ["mean", "svm"]}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("api"))
    project.study["cavs"]["methods"] = SETTINGS["methods"]
    return project


@pytest.fixture(scope="module")
def results(project):
    return robust_tcav.run(project.save(), cores=2, folder=project.folder, quiet=True)


@pytest.fixture(scope="module")
def model(project):
    return Model(keras.saving.load_model(project.folder / "tiny.keras"), pixels=(-1, 1), labels=LABELS)


def arrays(project, name):
    return read_photos(sorted((project.folder / "photos" / name).iterdir()))


def score(model, photos, **keys):
    classes, concepts = ({name: photos(name) for name in names} for names in (("warm", "cold"), ("red", "blue")))
    return robust_tcav.score(model, classes, concepts, photos("random"), **SETTINGS | keys)


def test_a_study_gives_its_tables_answers_and_report(project, results):
    pd.testing.assert_frame_equal(results.summary, project.table("summary"), check_dtype=False)
    assert project.answers["text"] in repr(results)
    assert "“red” raises “warm”" in results.answers
    assert results.report == project.report / "index.html"


def test_a_mistake_in_a_study_is_raised(project, tmp_path):
    (file := tmp_path / "moved.yaml").write_text(project.save().read_text())
    with pytest.raises(StudyError, match="does not exist"):
        robust_tcav.run(file, folder=tmp_path)


@pytest.mark.parametrize("table", ["scores", "controls", "summary", "classes"])
def test_scoring_in_memory_equals_the_workflow_on_the_same_files(project, results, model, table):
    ours, theirs = score(model, lambda name: project.folder / "photos" / name).tables[table], results.tables[table]
    keys = [
        key for key in ("class", "concept", "layer", "method", "negative_size", "negative_set", "seed") if key in ours
    ]
    ours, theirs = (
        each.drop(columns=["model", "mistaken_for"], errors="ignore").set_index(keys) for each in (ours, theirs)
    )
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, check_index_type=False, atol=1e-5)


@pytest.mark.parametrize(
    "form", [lambda x: x.astype(np.float32), list, lambda x: [Image.fromarray(each) for each in x]]
)
def test_the_form_of_the_arrays_does_not_matter(project, model, form):
    plain = score(model, lambda name: arrays(project, name))
    pd.testing.assert_frame_equal(score(model, lambda name: form(arrays(project, name))).scores, plain.scores)


def test_scaled_arrays_are_refused_unless_the_preprocessing_is_given(project, model):
    with pytest.raises(StudyError, match="pixels from 0 to 255 are expected"):
        score(model, lambda name: arrays(project, name) / 255)
    keys = {"test_fraction": 0, "sets": 1, "sizes": 60}
    own = Model(project.folder / "tiny.keras", preprocess=lambda batch: batch, labels=LABELS)
    scaled = score(own, lambda name: arrays(project, name) / 127.5 - 1, **keys).scores
    plain = score(model, lambda name: arrays(project, name), **keys).scores
    assert list(scaled["alignment"]) == pytest.approx(list(plain["alignment"]), abs=1e-4)


def test_a_cav_is_saved_loaded_and_applied_to_new_photos(project, model, tmp_path):
    tiny, new = TinyNetwork(), arrays(project, "cold")
    red, random = (tiny.activations(arrays(project, name))["first"].mean(axis=0) for name in ("red", "random"))
    vector = (red - random) / np.linalg.norm(red - random)
    fitted = score(model, lambda name: arrays(project, name), test_fraction=0, sets=1, sizes=60)
    fitted.cav("red", "first").save(tmp_path / "red.h5")
    cav = robust_tcav.load_cav(tmp_path / "red.h5")
    assert (cav.concept, cav.layer, cav.method, cav.shape) == ("red", "first", "mean", (90,))
    np.testing.assert_allclose(cav.vector, vector, atol=1e-5)
    applied = cav.apply(model, new, label="cold")
    margins = (tiny.activations(new)["first"] - (red + random) / 2) @ vector
    np.testing.assert_allclose(applied["margin"], margins, atol=1e-4)
    np.testing.assert_allclose(
        applied["sensitivity"], tiny.gradients(new, 2, "probability")["first"] @ vector, rtol=1e-3
    )
    assert not applied["is_concept"].any()


def test_a_studys_cav_is_that_of_its_runs(project, results, model):
    cav = results.cav("blue", "second", method="svm", negative_size=10)
    in_memory = score(model, lambda name: project.folder / "photos" / name)
    assert cav.vector == pytest.approx(in_memory.cav("blue", "second", method="svm", negative_size=10).vector, abs=1e-4)
    applied = cav.apply(results.model(), project.folder / "photos" / "cold")
    assert (applied.index[0], applied["is_concept"].all()) == ("000.png", True)
    with pytest.raises(StudyError, match="Say which layer"):
        results.cav("blue")
    with pytest.raises(StudyError, match="Did you mean 'blue'"):
        results.cav("bleu", "first")


def test_a_cav_refuses_other_weights_and_other_scaling(project, results, tmp_path):
    cav, photos = results.cav("red", "first"), arrays(project, "red")
    TinyNetwork(seed=1).save(tmp_path / "other.keras")
    with pytest.raises(StudyError, match="other weights"):
        cav.apply(Model(tmp_path / "other.keras", pixels=(-1, 1)), photos)
    with pytest.raises(StudyError, match=r"was fitted with .* -1 to 1"):
        cav.apply(Model(project.folder / "tiny.keras", pixels=(0, 1)), photos)
    with pytest.raises(StudyError, match=r"not a file that Cav\.save wrote"):
        robust_tcav.load_cav(shutil.copy(project.file, tmp_path))
