"""For each step, a study and its Python call get the same files, and give the same tables."""

import pandas as pd
import pytest
from PIL import Image

import robust_tcav
from marks import mark_project, noise
from rows import some

MODEL = {"pixels": (0, 1), "labels": ["sky", "sea"], "layers": "colours"}
# A study names its model, and saves pictures and components as files.
NOT_COMPARED = ["model", "photo", "picture", "concept_file", "saved_as"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = mark_project(tmp_path_factory.mktemp("same"), train=["sea", "sky"])
    for number, image in enumerate(noise(520, 4)):  # more than either takes
        Image.fromarray(image).save(project.folder / f"random/more-{number}.png")
    project.study |= {
        "classes": {"sea": {"path": "sea", "rejects": ["mark"]}, "sky": "sky"},
        "concepts": {"mark": "marked"},
        "negatives": "random",
        "cavs": {"seeds": 1},
        "experiments": {"discover": {"components": 2}, "search": {"photos": "train"}},
        "repair": {"concepts": ["mark"], "train": {"sea": "train/sea", "sky": "train/sky"}},
    }
    project.snakemake(
        *(project.target(f"tables/{name}.csv") for name in ("expectations", "discover", "search", "repair"))
    )
    return project


def classes_in(folder):
    return {name: folder / name for name in ("sea", "sky")}


STEPS = {
    "score": lambda model, folder, **given: robust_tcav.score(
        model, classes_in(folder), **given, rejects={"sea": "mark"}, seeds=1
    ),
    "discover": lambda model, folder, **given: robust_tcav.discover(model, classes_in(folder), **given, components=2),
    "search": lambda model, folder, **given: robust_tcav.search(model, folder / "train", **given),
    "repair": lambda model, folder, **given: robust_tcav.repair(
        model, classes_in(folder / "train"), **given, classes=classes_in(folder)
    ),
}


@pytest.mark.parametrize("step", STEPS)
def test_python_gives_the_studys_tables(project, step):
    folder = project.folder
    given = {"concepts": {"mark": folder / "marked"}, "negatives": folder / "random"}
    results = STEPS[step](folder / "shortcut.keras", folder, **given, **MODEL)
    for name, table in some(results.tables.items()):
        table.to_csv(folder / "from-python.csv", index=False)
        pair = [pd.read_csv(folder / "from-python.csv"), project.table(name)]
        from_python, from_study = (table.drop(columns=NOT_COMPARED, errors="ignore") for table in pair)
        assert len(from_study), name
        pd.testing.assert_frame_equal(from_python, from_study, check_dtype=False, rtol=1e-3, atol=1e-4, obj=name)
