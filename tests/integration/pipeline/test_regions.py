"""Regions and edits through the real workflow, in a study without negatives."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import robust_tcav
from marks import GREEN, PHOTOS, mark_project
from projects import command

EDITS = """
from PIL import ImageDraw


def marked(image):
    ImageDraw.Draw(image).rectangle((0, 0, 3, 3), "lime")
    return image
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = mark_project(tmp_path_factory.mktemp("regions"))
    (masks := project.folder / "masks/sea").mkdir(parents=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "logo"}]}
    for number, mask in enumerate((PHOTOS["sea"] == GREEN).all(axis=3)):
        Image.fromarray(mask).save(masks / f"{number:02}.png")
        top, left = np.argwhere(mask)[0].tolist()
        coco["images"].append({"id": number, "file_name": f"sea/{number:02}.png", "width": 16, "height": 16})
        coco["annotations"].append({"image_id": number, "category_id": 1, "bbox": [left, top, 4, 4]})
    (project.folder / "coco.json").write_text(json.dumps(coco))
    (project.folder / "edits.py").write_text(EDITS)
    del project.study["negatives"]
    project.study["classes"] = {"sea": {"path": "sea", "rejects": ["masks"]}, "sky": "sky"}
    project.study["concepts"] = {
        "masks": {"masks": "masks"},
        "logo": {"annotations": "coco.json"},
        "edit": {"edit": "edits.py:marked"},
    }
    project.study["cavs"] = {"seeds": 1}
    project.command_line()
    return project


def test_each_form_finds_the_mark_and_python_gives_the_same(project, monkeypatch):
    ranking = project.table("ranking").query("`class` == 'sea'")
    assert list(ranking["reliance"]) == pytest.approx([4] * 3, rel=0.1)
    assert (set(ranking["evidence"]), project.release) == ({"pixels"}, "FAIL")
    assert project.table("raised").loc[0, ["concept", "label_name"]].tolist() == ["edit", "sea"]

    monkeypatch.chdir(project.folder)
    keys = {"pixels": (0, 1), "labels": ["sky", "sea"], "layers": "colours", "seeds": 1, "rejects": {"sea": "masks"}}
    results = robust_tcav.score("shortcut.keras", {"sea": "sea", "sky": "sky"}, project.study["concepts"], **keys)
    for name in ("ranking", "summary", "raised"):
        tables = (table.select_dtypes("number").dropna(axis=1) for table in (results.tables[name], project.table(name)))
        pd.testing.assert_frame_equal(*tables, check_dtype=False, atol=1e-4, obj=name)


def test_check_names_a_mask_without_its_image(project):
    (stray := project.folder / "masks/sea/gone.png").write_bytes((project.folder / "masks/sea/00.png").read_bytes())
    outcome = command(project.folder, "check", project.file, check=False)
    stray.unlink()
    assert (outcome.code, "no image for sea/gone.png" in outcome.output) == (1, True)


def test_changed_masks_and_a_changed_edit_are_tested_again(project):
    for file in (project.folder / "masks/sea").iterdir():
        Image.fromarray(np.roll(np.asarray(Image.open(file)), 8, axis=0)).save(file)
    (project.folder / "edits.py").write_text(EDITS.replace("lime", "grey"))
    project.snakemake(project.target("tables/ranking.csv"))
    findings = {concept: project.finding("sea", concept) for concept in project.study["concepts"]}
    assert findings == {"masks": "does not rely", "logo": "relies", "edit": "does not rely"}
