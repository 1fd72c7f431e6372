"""A wheel built from the checkout, used from another folder."""

import os
import re
import shutil

import numpy as np
import pytest

from projects import REPOSITORY, Project, execute
from robust_tcav.runner.fork_server import ADDRESS
from rows import some

pytestmark = pytest.mark.acceptance

IN_MEMORY = """
import robust_tcav, torch
from net import build

model = build()
model.load_state_dict(torch.load("best.pt")["model"])
scaling = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
keys = {"sets": 2, "labels": ["horse", "zebra"], "size": 224, "preprocess": scaling}
print(robust_tcav.score(model, {"zebra": "photos/zebra"}, {"striped": "photos/striped"}, "photos/random", **keys))
"""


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


def tutorial_blocks(*skipped):
    """Without the sections whose headings end in `skipped`."""
    sections = re.split(r"(?m)^##+ ", (REPOSITORY / "docs" / "tutorial.md").read_text(encoding="utf-8"))
    kept = [section for section in sections if not section.partition("\n")[0].endswith(skipped)]
    assert len(kept) == len(sections) - len(skipped)
    return re.findall(r"```(sh|python)\n(.*?)```", "".join(kept), re.DOTALL)


def follow(blocks, shared, folder):
    """A block that starts with a file's name is saved under it."""
    for name, count in {"horse": 30, "zebra": 30, "striped": 30, "dotted": 30, "random": 100}.items():
        (folder / "photos" / name).mkdir(parents=True)
        for file in sorted((shared / "photos" / name).iterdir())[:count]:
            shutil.copy(file, folder / "photos" / name)
    said = ""
    for kind, text in some(blocks):
        if name := re.match(r"# (\w+\.py)\n", text):
            (folder / name[1]).write_text(text)
        else:
            said += execute([kind, "-ec" if kind == "sh" else "-c", text], folder).output
    return said


def test_the_tutorial_with_pytorch_alone(shared, tmp_path, forbid):
    imported = forbid("tensorflow", "keras", "transformers")
    said = follow([*tutorial_blocks("Keras", "Go further"), ("python", IN_MEMORY)], shared, tmp_path)
    assert "No problems" in said
    assert said.count("zebra relies on striped") == 2  # from the study, and from score()
    assert Project(tmp_path, {"name": "study"}).table("classes")["correct"].min() >= 27
    assert not imported.exists()


def test_the_tutorial(shared, tmp_path):
    said = follow(tutorial_blocks("PyTorch"), shared, tmp_path)
    assert "No problems" in said
    project = Project(tmp_path, {"name": "study"})
    assert (project.report / "figures" / "ranking.pdf").exists()
    assert project.table("classes")["correct"].min() >= 27
    assert "zebra relies on striped" in said
    alignment = project.table("summary").set_index(["class", "concept", "layer"])["alignment"]
    assert all(some(alignment["zebra", "striped"] > alignment["zebra", "dotted"].clip(0)))
    assert alignment["horse", "striped", "stack3_block0_out"] < 0
