"""From discover to a release check and a search, through the real workflow."""

import os
import re
import shutil
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image

import robust_tcav
from cards import cards_in, has_green
from marks import GREEN, SEA, SKY, mark_project, marked, noise
from projects import Project, command
from rows import some

MODEL = {"pixels": (0, 1), "labels": ["sky", "sea"], "layers": "colours"}


@pytest.fixture(scope="module")
def discovered(tmp_path_factory):
    project = mark_project(tmp_path_factory.mktemp("discovered"))
    project.study = {key: project.study[key] for key in ("name", "models")}
    project.study |= {"classes": {"sea": "sea", "sky": "sky"}, "experiments": {"discover": {"components": 3}}}
    return project, project.command_line().output


@pytest.fixture(scope="module")
def searched(discovered, tmp_path_factory):
    """The component, named by the line on its card, in a training set of photos that the model crops."""
    project = copy_of(discovered[0], tmp_path_factory.mktemp("searched"))
    for folder, photos in {"sea": marked(noise(19, 7, SEA)), "=Doe": noise(9, 8, SKY)}.items():
        (project.folder / "train" / folder).mkdir(parents=True)
        for number, photo in enumerate(photos):
            Image.fromarray(np.pad(photo, [(0, 0), (8, 8), (0, 0)])).save(
                project.folder / f"train/{folder}/p{number}.png"
            )
    (project.folder / "train/sea/p18.png").rename(project.folder / "train/sea" / os.fsdecode(b"z\xe8bre.png"))
    shutil.copy(project.folder / "train/sea/p0.png", project.folder / "train/=Doe/copy.png")
    for name in ("broken.png", "phone.heic"):
        (project.folder / "train/sea" / name).write_text("not an image")
    [concept] = yaml.safe_load(cards_in(discovered[0])[0].line)["rejects"]["sea"].values()
    assert f'{{component: "{concept["component"]}"}}' in discovered[1]
    project.study["models"]["net"] |= {"resize": "crop", "shard_size": 20}
    project.study |= {"rejects": {"sea": {"mark": concept}}, "cavs": {"seeds": 1}}
    project.study["experiments"]["search"] = {"photos": "train"}
    return project, project.command_line("--fail-on-rejected", check=False)


def copy_of(project, folder):
    """Of the files that a user would keep."""
    shutil.copytree(project.folder, folder / "copy", ignore=shutil.ignore_patterns("data", ".snakemake"))
    return Project(folder / "copy", deepcopy(project.study))


def test_a_study_of_only_a_model_and_classes_gives_what_python_gives(discovered):
    project = discovered[0]
    classes = {name: project.folder / name for name in ("sea", "sky")}
    found = robust_tcav.discover(project.folder / "shortcut.keras", classes, components=3, **MODEL)
    for table, columns in {"discover": ["reliance", "share", "stability"], "discover_photos": ["file", "x"]}.items():
        pd.testing.assert_frame_equal(
            project.table(table)[columns], found.tables[table][columns], check_dtype=False, rtol=1e-3
        )
    assert project.table("discover").loc[0, ["class", "finding", "share"]].tolist() == ["sea", "relies", 1]


def test_its_report_has_the_components_and_no_empty_section(discovered):
    project = discovered[0]
    page = (project.report / "index.html").read_text("utf-8")
    assert re.findall('<section id="(.*?)"', page) == [
        "answer",
        "find",
        "discover-section",
        "details",
        "seen",
        "record",
    ]
    mark = cards_in(project)[0]
    assert (len(mark.crops), [has_green(side) for side in mark.sides]) == (6, [True, False])
    assert set(re.findall('href="#(.*?)"', page)) <= set(re.findall(' id="(.*?)"', page))
    assert [file.name for file in (project.report / "figures").iterdir()] == ["discover.png"]
    assert all((project.report / file).is_file() for file in some(project.table("discover")["concept_file"]))
    assert project.answers["components"][0]["finding"] == "relies"
    assert "needs a concept" in project.command_line(project.target("figures/scores.png"), check=False).output
    assert not project.snakemake().jobs


def test_the_named_component_fails_the_model_and_passes_its_successor(discovered, searched):
    project, outcome = searched
    assert (outcome.code, project.release, project.finding("sea", "mark")) == (3, "FAIL", "relies")
    photos = discovered[0].table("discover_photos").query("`class` == 'sea' and component == 1")
    scored = project.table("sensitivities").query("`class` == 'sea'")["sha256"]
    assert set(scored) == set(photos.query("held_out")["sha256"]) and len(set(scored)) == 15
    assert project.table("discover")["nearest_concept"][0] == "mark"
    successor = project.named("next")
    options = ["--model", "net=twin.keras", "--name", "next", "--fail-on-rejected"]
    project.command_line(successor.target("tables/ranking.csv"), *options)
    assert successor.finding("sea", "mark") == "does not rely"


def test_search_counts_each_subfolder_and_stores_none_of_its_photos(searched):
    project = searched[0]
    assert project.table("search_shares").set_index("subset")["share"].to_dict() == {"sea": 1, "'=Doe": 0.1}
    warnings = " ".join(project.answers["warnings"])
    assert "sea/broken.png" in warnings and "sea/phone.heic" in warnings
    rows = project.table("search")
    assert len(rows) == 29 and set(rows["subset"]) == {"sea", "'=Doe"}
    for row in some([*rows.query("shows").itertuples()]):
        photo = Image.open(project.folder / "train" / row.file.lstrip("'").encode().decode("unicode_escape"))
        assert photo.getpixel((int(row.x * 32), int(row.y * 16))) == GREEN
    assert not set(rows["sha256"]) & set(project.table("photos")["sha256"])
    assert {"search.png", "search_examples.png"} <= {file.name for file in (project.report / "figures").iterdir()}


def test_a_new_photo_reruns_only_its_part_and_a_table_gives_the_labels(searched):
    project = Project(searched[0].folder, deepcopy(searched[0].study))
    target = project.target("tables/search_shares.csv")
    Image.fromarray(noise(1, 9)[0]).save(added := project.folder / "train/sea/z.png")
    assert project.snakemake(target).jobs == {"search_photos": 1, "gather_search": 1, "write_search_tables": 1}
    added.unlink()
    (project.folder / "train.csv").write_text("id,kind\nsea/p1,Wet\nsea/p2,wet \n=Doe/p1,WET\n=Doe/p2,No\n")
    project.study["experiments"]["search"] = {"photos": {"table": "train.csv", "root": "train", "file": "{id}.png"}}
    project.study["experiments"]["search"]["by"] = "kind"
    project.snakemake(target)
    shares = project.table("search_shares").set_index("subset")["share"]
    assert shares.to_dict() == pytest.approx({"Wet": 2 / 3, "kind No": 0})


def test_withheld_photos_leave_no_picture_or_name_and_cleaning_keeps_what_is_used(searched):
    project = Project(searched[0].folder, deepcopy(searched[0].study) | {"report": {"photos": False}})
    project.command_line()
    assert set(project.table("search_shares")["subset"]) == {"sea", "folder 1"}
    files = [file for file in project.report.rglob("*") if file.is_file()]
    assert {file.stem for file in files if file.suffix in (".png", ".jpg", ".npy")}.isdisjoint(
        {"discover", "search_examples"}
    )
    assert not (project.report / "pictures").exists() or not any((project.report / "pictures").iterdir())
    texts = [file.read_text("utf-8") for file in files if file.suffix in (".csv", ".json", ".txt", ".html")]
    assert not re.search(
        r"=Doe|broken|phone.heic|\b(p\d+|\d\d)\.png", re.sub(r"base64,[^\"]*", "", "".join(some(texts)))
    )
    command(project.folder, "clean")
    assert not project.snakemake().jobs
