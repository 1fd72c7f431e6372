"""`report: {photos: false}`, turned on after a run that showed photos."""

import re

import pytest
from PIL import Image

from residual import residual_project

NAMED = re.compile(rb"patient-\d|image/webp")


def leaks(project):
    files = [file for file in project.report.rglob("*") if file.is_file()]
    return {file.name for file in files if NAMED.search(file.read_bytes()) or "pictures" in file.parts}


@pytest.mark.acceptance
def test_no_photo_or_name_is_left_however_little_is_asked_for(tmp_path):
    project = residual_project(tmp_path)
    for file in list((tmp_path / "photos").rglob("*.png")):
        file.rename(file.with_stem(f"patient-{file.stem}"))
    Image.new("RGB", (8, 8)).save(tmp_path / "photos/red/patient-1.tga")  # which a warning names
    project.study["experiments"] = {"leave_one_out": {}, "sort": {}}
    project.study["cavs"] |= {"methods": ["mean"], "seeds": 1}
    project.snakemake("all", project.target("figures/sort.svg"))
    assert {"index.html", "answers.txt", "photos.csv", "leave_one_out.csv"} < leaks(project)
    (project.report / "notes.txt").write_text("my own")

    project.study["report"] = {"photos": False}
    project.snakemake("--dry-run")
    assert "index.html" in leaks(project)
    project.make_tables()
    assert (leaks(project), list(project.report.glob("figures/*"))) == (set(), [])

    project.snakemake()
    assert (leaks(project), (project.report / "notes.txt").exists()) == (set(), True)
    assert set(project.table("leave_one_out")["file"].str.fullmatch("photo [0-9a-f]{12}")) == {True}
    assert not project.snakemake().jobs

    del project.study["report"]
    project.make_tables()
    assert not (project.report / "photos-withheld.txt").exists()
