"""From one command to a release check that needs no describer, through the real workflow."""

import re
import shutil

import pandas as pd
import pytest
import yaml

import robust_tcav
from colour_words import save_describer, save_images
from marks import mark_network
from projects import Project, command
from rows import some

OPTIONS = ["--pixels", "0", "1", "--labels", "sky,sea", "--describer", "describer"]


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanned")
    save_images(folder / "photos")
    save_describer(folder / "describer")
    mark_network(6).save(folder / "shortcut.keras")
    mark_network(0).save(folder / "fair.keras")
    output = command(folder, "scan", "photos", "--model", "shortcut.keras", "--words", "=1+green", *OPTIONS).output
    study = yaml.safe_load((folder / "scan-shortcut.yaml").read_text())
    return Project(folder, study | {"name": "scan-shortcut"}), output


def test_one_command_answers_and_writes_the_report(scanned):
    project, output = scanned
    assert re.search(r"sea relies on .*a green colour \(", output)
    assert len(output.splitlines()) < 25
    assert (project.report / "figures" / "scan.png").is_file()
    assert 'id="scan-section"' in (project.report / "index.html").read_text("utf-8")
    assert all((project.report / file).is_file() for file in some(project.table("scan")["concept_file"]))
    assert "'=1+green" in set(project.table("scan")["words"])
    assert project.answers["words"][0]["finding"] == "relies"


def test_python_gives_the_same_table(scanned):
    project = scanned[0]
    keys = {"pixels": (0, 1), "labels": ["sky", "sea"], "describer": project.folder / "describer"}
    found = robust_tcav.scan(project.folder / "shortcut.keras", project.folder / "photos", words="=1+green", **keys)
    columns = ["class", "rank", "finding", "reliance", "reliance_low", "reliance_high", "photos"]
    pd.testing.assert_frame_equal(
        found.words[columns], project.table("scan")[columns], check_dtype=False, rtol=1e-3, atol=1e-4
    )


def test_another_study_is_not_written_over(scanned):
    project = scanned[0]
    before = (project.folder / "scan-shortcut.yaml").read_text()
    refused = command(project.folder, "scan", "photos", "--model", "shortcut.keras", *OPTIONS, check=False)
    assert refused.code == 1 and "is another study" in refused.output
    assert (project.folder / "scan-shortcut.yaml").read_text() == before


def test_what_the_command_cannot_know_is_asked_for_by_its_option(scanned):
    words = ["scan", "photos", "--model", "fair.keras", "--describer", "describer"]
    refused = command(scanned[0].folder, *words, check=False)
    assert refused.code == 1 and "Give --pixels" in refused.output
    assert not (scanned[0].folder / "scan-fair.yaml").exists()


@pytest.fixture(scope="module")
def checked(scanned):
    """A second model, with words as concepts."""
    study = scanned[0].study | {"name": "check", "experiments": {"discover": {"components": 2}}, "cavs": {"seeds": 1}}
    study["models"] = {"net": study["models"]["shortcut"] | {"source": "fair.keras"}}
    study["concepts"] = {"green": {"words": "<b>green"}, "purple": {"words": "a purple colour"}}
    study["classes"] = study["classes"] | {"sea": {"path": "photos/sea", "rejects": ["green", "purple"]}}
    project = Project(scanned[0].folder, study)
    return project, project.command_line("--fail-on-rejected", check=False)


def test_a_second_model_embeds_only_its_new_words_and_components(checked):
    project, outcome = checked
    assert re.findall(r"describer saw (\d+) word", outcome.output) == ["1"]
    assert all(int(count) <= 10 for count in re.findall(r"describer saw (\d+) crop", outcome.output))
    assert "a green colour" in set(project.table("discover")["name"])


def test_words_that_are_not_shown_keep_a_model_from_passing(checked):
    project, outcome = checked
    assert (outcome.code, project.release) == (3, "INCONCLUSIVE")
    assert (project.finding("sea", "green"), project.finding("sea", "purple")) == ("does not rely", "inconclusive")


def test_the_report_shows_the_crops_and_keeps_the_words_as_text(checked):
    page = (checked[0].report / "index.html").read_text("utf-8")
    assert page.count('alt="A crop for &lt;b&gt;green"') == 10
    assert "<b>green" not in page
    assert "The images do not show these words" in page


def test_clean_keeps_all_that_the_words_need(checked):
    project = checked[0]
    command(project.folder, "clean")
    assert not project.snakemake().jobs


def test_saved_regions_check_a_release_without_the_describer_or_any_image_in_the_report(checked, tmp_path):
    first = checked[0]
    [file] = first.report.glob("words/b-green-*.json")
    shutil.copy(file, tmp_path / "green.json")
    shutil.copy(first.folder / "fair.keras", tmp_path)
    shutil.copytree(first.folder / "photos", tmp_path / "photos")
    study = {key: first.study[key] for key in ("name", "models", "cavs")} | {"report": {"photos": False}}
    study["concepts"] = {"green": {"regions": "green.json"}}
    study["classes"] = {"sea": {"path": "photos/sea", "rejects": ["green"]}, "sky": "photos/sky"}
    project = Project(tmp_path, study)
    assert "describer" not in project.command_line("--fail-on-rejected").output
    assert project.release == "PASS"
    before, after = (run.table("ranking").query("concept == 'green'")["reliance"] for run in (first, project))
    assert list(after) == pytest.approx(list(before), abs=1e-4)
    assert "A crop for" not in (project.report / "index.html").read_text("utf-8")
