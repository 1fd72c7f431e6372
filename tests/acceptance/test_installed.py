"""A wheel built from the checkout, used from another folder."""

import os
import re
import shutil

import numpy as np
import pytest

from projects import REPOSITORY, Project, execute
from robust_tcav.stages.warm import ADDRESS
from rows import some

pytestmark = pytest.mark.acceptance


@pytest.fixture(autouse=True)
def activated(environment, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(environment / "bin"), prepend=os.pathsep)
    monkeypatch.delenv(ADDRESS, raising=False)
    where = execute(["python", "-c", "import robust_tcav; print(robust_tcav.__file__)"], tmp_path).output
    assert where.startswith(str(environment))


def test_the_small_study(shared, tmp_path):
    execute(["robust-tcav", "run", shared / "studies" / "small.yaml", "--cores", "2"], tmp_path)
    project = Project(tmp_path, {"name": "small"})
    assert (len(project.table("scores")), len(project.table("controls"))) == (90, 30)
    striped = project.table("summary").query("concept == 'striped' and layer != 'stack3_block0_out'")
    assert list(striped["verdict"]) == ["raises"] * 2
    assert np.all(striped["accuracy"] > 0.7)


def test_the_tutorial(shared, tmp_path):
    for name, count in {"horse": 30, "zebra": 30, "striped": 30, "dotted": 30, "random": 100}.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        for file in sorted((shared / "photos" / name).iterdir())[:count]:
            shutil.copy(file, tmp_path / "photos" / name)
    page = (REPOSITORY / "docs" / "tutorial.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL)
    said = "".join(execute([kind, "-ec" if kind == "sh" else "-c", text], tmp_path).output for kind, text in blocks)
    assert "No problems" in said
    project = Project(tmp_path, {"name": "study"})
    assert (project.report / "figures" / "ranking.pdf").exists()
    assert project.table("classes")["correct"].min() >= 27
    assert "zebra relies on striped" in said
    alignment = project.table("summary").set_index(["class", "concept", "layer"])["alignment"]
    assert all(some(alignment["zebra", "striped"] > alignment["zebra", "dotted"].clip(0)))
    assert alignment["horse", "striped", "stack3_block0_out"] < 0
