"""By default, a report holds no password, and no scan that may have a name burned in."""

import base64
import io
import re
import shutil

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

import robust_tcav
from marks import mark_network, mark_project
from residual import residual_project
from robust_tcav.core.files import digest_of_file
from rows import some
from servers import serving
from tiny import tiny_project

SECRET = "hunter2"
GREEN, RED = (0, 255, 0), (255, 0, 0)


def test_an_addresss_password_and_signature_are_in_no_report_or_message(tmp_path):
    project = tiny_project(tmp_path)
    archive = tmp_path / shutil.make_archive(tmp_path / "red", "zip", tmp_path / "photos/red")
    with serving(tmp_path) as (address, _):
        address = f"{address.replace('//', f'//ann:{SECRET}@')}/red.zip?sig={SECRET}"
        project.study["concepts"]["red"] = {"archive": address, "sha256": digest_of_file(archive)}
        output = project.command_line().output
    assert "red.zip" in (project.report / "index.html").read_text()
    files = some(file for folder in (project.report, tmp_path / "logs") for file in folder.rglob("*") if file.is_file())
    assert [file.name for file in files if SECRET.encode() in file.read_bytes()] == []
    assert SECRET not in output


def as_scans(folder, burned_in, corner=GREEN, side=4):
    """Each gets a corner of a pure colour, which stands for a name."""
    for file in list(folder.rglob("*.png")):
        scan, pixels = pydicom.dcmread(get_testdata_file("CT_small.dcm")), np.array(Image.open(file))
        pixels[:side, :side] = corner
        scan.set_pixel_data(pixels, "RGB", 8)
        scan.update({"BurnedInAnnotation": burned_in} if burned_in else {})
        scan.save_as(file.with_suffix(".dcm"))
        file.unlink()


def pictures_in(page):
    return [io.BytesIO(base64.b64decode(text)) for text in re.findall(r"data:image/\w+;base64,([\w+/=]+)", page)]


def shows_red(pictures):
    """Also where it is dimmed."""
    colours = (np.asarray(Image.open(picture).convert("RGB"), int) for picture in pictures)
    return any(((each[..., 0] > 60) & (each[..., 1:].max(axis=-1) < 10)).any() for each in colours)


def shows_scans(project):
    pictures = pictures_in((project.report / "index.html").read_text())
    pictures += [file for file in project.report.rglob("*") if file.suffix in (".png", ".jpg")]
    colours = (np.asarray(Image.open(picture).convert("RGB"), int) for picture in some(pictures))
    return any((np.abs(each - (0, 255, 0)).max(axis=-1) < 40).any() for each in colours)


@pytest.mark.acceptance
def test_scans_are_shown_only_on_request(tmp_path):
    project = residual_project(tmp_path)
    as_scans(tmp_path / "photos", burned_in=None)
    looks = {"sort": {}, "maps": {}, "discover": {"components": 2}, "search": {"photos": "photos/cold"}}
    looks |= {"saliency": {"steps": 2, "samples": 2}, "leave_one_out": {}, "embedding": {"techniques": ["pca"]}}
    project.study |= {"experiments": looks, "cavs": {"seeds": 1}}
    project.study["report"] = {"photos": True}
    project.snakemake()
    assert shows_scans(project)
    del project.study["report"]
    project.snakemake()
    assert not shows_scans(project)
    assert "Scans are withheld" in (project.report / "index.html").read_text()


def test_scans_that_say_they_have_no_text_are_shown(tmp_path):
    project = tiny_project(tmp_path)
    as_scans(tmp_path / "photos", burned_in="NO")
    project.snakemake()
    assert shows_scans(project)


@pytest.mark.parametrize("show_scans", [False, True])
def test_a_notebook_shows_scans_only_on_request(tmp_path, show_scans):
    mark_project(tmp_path)
    folders = {name: tmp_path / name for name in ("sea", "marked", "random")}
    for folder in folders.values():
        as_scans(folder, burned_in="YES", corner=RED, side=7)  # so that a component's crops reach it
    model, cue = robust_tcav.Model(mark_network(32), pixels=(0, 1)), {"mark": folders["marked"]}
    keys = {"negatives": folders["random"], "layers": "colours", "show_scans": show_scans}
    results = [
        robust_tcav.score(model, {1: folders["sea"]}, cue, sets=2, sizes=20, seeds=1, **keys),
        robust_tcav.discover(model, {1: folders["sea"]}, components=2, **keys),
        robust_tcav.search(model, folders["sea"], cue, **keys),
    ]
    assert [shows_red(pictures_in(each._repr_html_())) for each in results] == [show_scans] * 3
