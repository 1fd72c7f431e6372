"""The examples of docs/development.md, put where it says, in a copy of the package."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import RidgeClassifier

from projects import REPOSITORY, read_photos
from rows import some
from tiny import TinyNetwork, tiny_project

PAGE = (REPOSITORY / "docs/development.md").read_text(encoding="utf-8")
EXAMPLES = dict(re.findall(r"```python\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))


def edit(file, old, new):
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    package = shutil.copytree(REPOSITORY / "workflow/robust_tcav", folder / "workflow/robust_tcav")
    for name in ("rules", "profiles", "envs"):
        shutil.copytree(REPOSITORY / name, folder / name)
    shutil.copy(REPOSITORY / "Snakefile", folder)
    for name in ("experiments/length", "backends/plain"):
        (package / name).mkdir()
        (package / name / "__init__.py").touch()
    for name in some(name for name in EXAMPLES if name.endswith(".py")):
        (package / name).write_text(EXAMPLES[name])
    shutil.copy(REPOSITORY / "tests/support/numpy_backend.py", package / "backends/plain/__init__.py")
    edit(package / "experiments/__init__.py", '"saliency",', '"saliency", "length",')
    edit(package / "cavs/methods/__init__.py", "\nMETHODS", "from robust_tcav.cavs.methods.ridge import Ridge\nMETHODS")
    edit(package / "cavs/methods/__init__.py", '"mean": Mean,', '"mean": Mean, "ridge": Ridge,')
    edit(package / "backends/__init__.py", "import keras, torch", "import keras, plain, torch")
    edit(package / "backends/__init__.py", '{"torch": torch,', '{"plain": plain, "torch": torch,')

    project = tiny_project(folder / "study", with_model=False)
    np.savez(project.folder / "tiny.npz", **vars(TinyNetwork()))
    project.study["models"]["tiny"]["source"] = "tiny.npz"
    project.study |= {"experiments": {"length": {"order": 1}}, "cavs": {"methods": ["ridge"], "test_fraction": 0}}
    (project.folder / "Snakefile").write_text(EXAMPLES["Snakefile"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(package.parent))
        project.command_line("strongest.csv", project.target("index.html"), "--snakefile", "Snakefile")
        yield project


def pixels_of(project, folder, names=None):
    folder = project.folder / "photos" / folder
    return read_photos(sorted(folder.iterdir()) if names is None else [folder / name for name in names])


def test_one_folder_and_one_line_give_an_experiments_table_figure_and_section(project):
    table, page = project.table("length"), (project.report / "index.html").read_text(encoding="utf-8")
    assert len(table) == 4
    [section] = re.findall(r'<section id="length-section">.*?</section>', page, re.DOTALL)
    for row in table.itertuples():
        lengths = abs(TinyNetwork().activations(pixels_of(project, row.concept))[row.layer]).sum(axis=1)
        assert row.length == pytest.approx(lengths.mean(), rel=1e-5)
        assert f"<td>{row.concept}<td>{row.layer}<td>{lengths.mean():.2f}" in section
    assert "How strongly does each concept" in section
    assert '<figure id="length">' in section
    assert np.asarray(Image.open(project.report / "figures/length.png")).std() > 10


def test_a_new_method_on_a_new_framework_gives_the_alignment_by_hand(project):
    one_set = "negative_size == 10 and negative_set == 0"
    negatives = pixels_of(project, "random", project.table("photos").query(one_set)["file"])
    runs = project.table("scores").query(f"{one_set} and seed == 0 and `class` == 'warm'")
    assert list(runs["method"]) == ["ridge"] * 4
    for run in runs.itertuples():
        activations = TinyNetwork().activations(np.concatenate([pixels_of(project, run.concept), negatives]))
        cav = RidgeClassifier().fit(activations[run.layer], np.arange(30) < 20).coef_.ravel()
        gradients = TinyNetwork().gradients(pixels_of(project, "warm"), 0, "probability")[run.layer]
        cosines = gradients @ cav / np.linalg.norm(gradients, axis=1) / np.linalg.norm(cav)
        assert run.alignment == pytest.approx(cosines.mean(), abs=1e-4)


def test_a_users_rule_reads_our_table_and_follows_it(project):
    def assert_is_current():
        strongest = pd.read_csv(project.folder / "strongest.csv")["alignment"]
        assert list(strongest) == sorted(project.table("summary")["alignment"], reverse=True)[:3]
        return list(strongest)

    before = assert_is_current()
    project.study["seed"] = 1
    project.command_line("strongest.csv", "--snakefile", "Snakefile")
    assert assert_is_current() != before

    edit(project.folder / "Snakefile", "nlargest(3", "nlargest(2")
    project.command_line("strongest.csv", "--snakefile", "Snakefile")
    assert len(pd.read_csv(project.folder / "strongest.csv")) == 2
