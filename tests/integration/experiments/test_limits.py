"""Every experiment on studies that give it little to work with."""

import shutil

import pytest

from colour_words import save_describer
from projects import write_photos
from robust_tcav.study.experiments import KINDS
from tiny import tiny_project

EXPERIMENTS = {name: {} for name in KINDS if name not in ("classifiers", "repair")} | {
    "embedding": {"neighbours": 100},
    "latent": {"layers": ["second", "dead"]},
    "search": {"photos": "photos/pair"},
    "remove": {"n": 2, "trials": 3},
    "add_noise": {"n": 2, "trials": 3},
    "threshold": {"random_cavs": 3, "noise_images": 2},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One run per question and no held-out photos; a second model whose only layer is dead."""
    import keras

    project = tiny_project(tmp_path_factory.mktemp("limits"))
    layers = [keras.layers.Flatten(), keras.layers.Dense(4, "relu", kernel_initializer="zeros", name="dead")]
    keras.Sequential([keras.Input((8, 8, 3)), *layers, keras.layers.Dense(3)]).save(project.folder / "dead.keras")
    models = project.study["models"]
    models["dead"] = models["tiny"] | {"source": "dead.keras", "layers": ["dead"]}
    write_photos(project.folder / "photos" / "others", 10, 11)
    (project.folder / "photos" / "pair").mkdir()
    for file in sorted((project.folder / "photos" / "blue").iterdir())[:2]:
        shutil.copy(file, project.folder / "photos" / "pair")
    project.study |= {
        "classes": {"warm": "photos/warm"},
        "concepts": {"red": "photos/red", "pair": "photos/pair"},
        "negatives": {"folders": ["photos/others"]},
        "cavs": {"methods": ["logistic", "median"], "seeds": 1, "test_fraction": 0},
        "experiments": EXPERIMENTS,
        "describer": save_describer(project.folder / "describer").name,
    }
    project.output = " ".join(project.command_line().output.split())
    return project


def test_the_report_says_what_could_not_be_done(project):
    page = (project.report / "index.html").read_text(encoding="utf-8")
    skipped = "Skipped n = 2 for “pair”", "Skipped umap: neighbours must be below"
    for reason in ("they need two seeds and two negative sets", "negatives offer 0 images", *skipped):
        assert reason in page
        assert reason in project.output
    assert project.table("add_noise").empty
    assert set(project.table("remove")["concept"]) == {"red"}


@pytest.mark.parametrize("name", ["leave_one_out", "remove", "threshold", "retrain", "all_layers_scores"])
def test_a_dead_layer_gets_no_score_and_leaves_the_other_model_alone(project, name):
    assert project.table(name).groupby("model")["score"].count().to_dict() == {
        "tiny": len(project.table(name).query("model == 'tiny'")),
        "dead": 0,
    }


def test_a_figure_of_an_experiment_that_is_off_names_the_key(project):
    outcome = project.command_line(project.target("figures/classifiers.svg"), check=False)
    assert outcome.code == 1
    assert "Add experiments: {classifiers: {}}" in outcome.output


def test_a_missing_photo_to_add_stops_the_run_before_any_job(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    project.study["experiments"] = {"retrain": {"add": "photos/warm/0000.png"}}
    outcome = project.command_line(check=False)
    assert outcome.code == 1
    assert "0000.png" in outcome.output
    assert "Traceback" not in outcome.output
    assert not (tmp_path / "data" / "store").exists()
