"""Whole studies: the same network in both frameworks, and each framework without the other."""

import re

import pandas as pd
import pytest
import torch

from colour_words import save_describer
from frameworks import residual_torch
from projects import REPOSITORY, command
from residual import residual_project
from robust_tcav.steps.base import ModelStep
from robust_tcav.study.experiments import KINDS
from rows import some

NET = f"""
import sys
from torch import nn

sys.path.append({str(REPOSITORY / "tests/support")!r})

def build():
    from frameworks import residual_torch

    net = residual_torch()
    nn.init.normal_(net.head.weight)
    return net
"""
SETTINGS = {
    "discover": {"components": 3},
    "search": {"photos": "photos/cold"},
    "perturb": {"photos": "photos/cold", "alphas": [0.5, 8], "random_cavs": 2},
    "remove": {"n": [3], "trials": 3},
    "add_noise": {"n": [4], "trials": 3},
    "threshold": {"noise_images": 9, "random_cavs": 4},
    "classifiers": {"methods": ["mean", "svm"]},
    "embedding": {"techniques": ["pca"]},
    "dream": {"steps": 2},
    "latent": {"concepts": "red", "layers": "branch"},
}


@pytest.fixture
def project(tmp_path):
    project = residual_project(tmp_path)
    (tmp_path / "net.py").write_text(NET)
    torch.save({"epoch": 1, "model": residual_torch().state_dict()}, tmp_path / "best.pt")
    return project


def test_one_study_gives_the_same_tables_in_both_frameworks(project):
    keras = project.study["models"]["tiny"] | {"layers": ["stem", "branch"]}
    project.study["models"] = {"k": keras, "t": keras | {"source": "net.py:build", "weights": "best.pt", "size": 8}}
    # all_layers takes each framework's own layers, so its rows differ. repair is compared in its own tests.
    chosen = [name for name, kind in KINDS.items() if issubclass(kind, ModelStep)]
    chosen = [name for name in chosen if name not in ("all_layers", "repair")]
    project.study |= {"experiments": {name: SETTINGS.get(name, {}) for name in chosen}, "cavs": {"seeds": 1}}
    project.study["describer"] = save_describer(project.folder / "describer").name
    names = ["scores", "summary", "reliance", "ranking", *(table for name in chosen for table in KINDS[name].tables)]
    project.snakemake(*(project.target(f"tables/{name}.csv") for name in names))
    for name in names:
        table = project.table(name).drop(columns=["picture", "photo"], errors="ignore")  # their files' names
        one, other = (table[table["model"] == model].drop(columns="model").reset_index(drop=True) for model in "kt")
        assert len(one), name
        pd.testing.assert_frame_equal(one, other, rtol=2e-3, atol=2e-4, obj=name)


@pytest.mark.acceptance
def test_pytorch_from_init_to_a_new_checkpoint_without_tensorflow(project, forbid):
    imported, folder = forbid("tensorflow", "keras", "keras_hub", "tf_keras"), project.folder
    own = ["--model", "net.py:build", "--weights", "best.pt", "--labels", "warm,green,cold"]
    assert re.search(
        r"To do.*size.*\n.*To do.*pixels", command(folder, "init", "photos", *own, "--study", "a.yaml").output
    )
    assert "# preprocess: {mean: [0.485" in (folder / "a.yaml").read_text()
    command(folder, "init", "photos", *own, "--size", "8", "8", "--mean", "0.5", "--std", "0.5,0.5,0.5")
    assert re.search(r"\* stem +8 × 8 × 6", command(folder, "layers", "study.yaml").output)
    assert "No problems" in command(folder, "check", "study.yaml").output
    run = ["run", "study.yaml", "reports/study/tables/ranking.csv"]
    command(folder, *run)
    project.study["name"] = "study"
    assert project.table("ranking").query("`class` == 'warm' and rank == 1")["concept"].item() == "red"

    swapped = residual_torch()
    swapped.head.weight.data = swapped.head.weight.flip(0)
    torch.save(swapped.state_dict(), folder / "new.pth")
    command(folder, "run", "study.yaml", "reports/study/tables/classes.csv", "--model", "net=new.pth")
    assert all(some(project.table("classes")["correct"] == 0))
    assert not imported.exists()


def test_a_keras_study_does_not_import_pytorch(project, forbid):
    imported = forbid("torch")
    (project.folder / "own.py").write_text("import keras\nbuild = lambda: keras.saving.load_model('tiny.keras')")
    project.study["models"]["tiny"]["source"] = "own.py:build"
    project.command_line(project.target("tables/classes.csv"))
    assert project.table("classes")["correct"].item() == 12
    assert not imported.exists()
