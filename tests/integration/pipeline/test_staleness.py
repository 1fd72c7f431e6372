"""After each kind of edit, which jobs run and how many photos the network sees.

The tests share one project, and each leaves it up to date.
"""

import os
import re
import shutil

import pytest

from projects import REPOSITORY, write_photos
from rows import some
from tiny import RED, TinyNetwork, tiny_project

TABLES = {"gather_scores": 1, "write_tables": 1}
LOOKING = TABLES | {"select_photos": 1, "extract": 1}
FITTING = TABLES | {"fit_cavs": 3, "score_class": 2}
COMPARING = {"compare_concepts": 1}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("project"))
    assert project.make_tables().jobs == LOOKING | FITTING | COMPARING
    return project


def test_touched_photos_run_nothing(project):
    for file in (project.folder / "photos").rglob("*.png"):
        file.touch()
    (project.folder / "tiny.keras").touch()
    assert project.make_tables().jobs == {}


def test_moved_and_renamed_photos_need_no_network(project):
    before = project.table("scores")
    moved = (project.folder / "photos" / "blue").rename(project.folder / "moved")
    (moved / "000.png").rename(moved / "last.png")
    project.study["concepts"]["blue"] = "moved"
    outcome = project.make_tables()
    assert (outcome.jobs, outcome.loaded_a_network) == (LOOKING, False)
    assert project.table("scores").equals(before)
    assert "last.png" in set(project.table("photos")["file"])


def test_an_edited_photo_with_an_older_date_reruns_its_concept_alone_and_can_be_undone(project, tmp_path):
    file, before = project.folder / "photos" / "red" / "003.png", project.tables_as_bytes()
    original = file.read_bytes()
    shutil.copyfile(write_photos(tmp_path, 1, 99, RED) / "000.png", file)
    os.utime(file, (0, 0))
    outcome = project.make_tables()
    assert (outcome.jobs, outcome.photos_seen) == (LOOKING | FITTING | COMPARING | {"fit_cavs": 1}, 1)
    assert project.tables_as_bytes()["scores.csv"] != before["scores.csv"]
    file.write_bytes(original)
    assert project.make_tables().jobs == {"write_tables": 1}
    assert project.tables_as_bytes() == before


def test_a_seed_and_a_method_rerun_the_cavs_onward(project):
    project.study["cavs"] = {"seeds": 3, "methods": ["mean", "svm"]}
    assert project.make_tables().jobs == FITTING
    assert set(project.table("summary")["runs"]) == {9}


def test_a_truncated_pack_is_extracted_again(project):
    before = project.tables_as_bytes()
    pack = next(project.folder.glob("data/store/*/gradients/first/log_odds-2/*.h5"))
    pack.write_bytes(pack.read_bytes()[:1000])
    outcome = project.snakemake()
    assert outcome.photos_seen == 12
    assert "fit_cavs" not in outcome.jobs
    assert {name: project.tables_as_bytes()[name] for name in some(before)} == before


def test_a_figure_is_not_left_stale_when_data_was_deleted(project):
    figure = project.target("figures/scores.png")
    project.snakemake(figure)
    shutil.rmtree(project.folder / "data")
    project.study["cavs"]["seeds"] += 1
    assert project.snakemake(figure).jobs == LOOKING | FITTING | COMPARING | {"draw_figure": 1}


def test_a_release_check_of_one_table_works_after_data_was_deleted(tmp_path):
    project = tiny_project(tmp_path)
    project.study["classes"]["warm"] = {"path": "photos/warm", "rejects": "red"}
    words = project.target("tables/ranking.csv"), "--fail-on-rejected"
    before = project.command_line(*words, check=False)
    shutil.rmtree(tmp_path / "data")
    after = project.command_line(*words, check=False)
    assert (after.code, after.output.splitlines()[-1]) == (3, before.output.splitlines()[-1])


def test_a_replaced_model_reruns_everything_of_it(project):
    before = project.table("scores")
    TinyNetwork(seed=1).save(project.folder / "tiny.keras")
    outcome = project.make_tables()
    assert (outcome.jobs, outcome.photos_seen) == (FITTING | COMPARING | {"extract": 1}, 124)
    assert not project.table("scores").equals(before)


def test_edited_code_reruns_its_stage_onward_and_an_edited_comment_nothing(project, tmp_path, monkeypatch):
    copy = shutil.copytree(REPOSITORY / "workflow" / "robust_tcav", tmp_path / "robust_tcav")
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path))
        assert project.make_tables().jobs == {}  # the same code elsewhere, as after a reinstall
        for file in some(copy.rglob("*.py")):
            text = re.sub(r'(?m)^( *""")(?=\w)', r"\1Reworded. ", file.read_text(encoding="utf-8"))
            file.write_text(f"# A new comment.\n\n{text}", encoding="utf-8")
        assert project.make_tables().jobs == {}
        with (copy / "tcav" / "interval.py").open("a") as module:
            module.write("EDITED = True\n")
        assert project.make_tables().jobs == TABLES | {"score_class": 2}
    project.make_tables()


@pytest.mark.parametrize("lost", ["data/extractions", ".snakemake"])
def test_going_back_to_earlier_settings_brings_back_their_tables(project, lost):
    before = project.tables_as_bytes()
    project.study["cavs"]["seeds"] += 1
    project.make_tables()
    assert project.tables_as_bytes() != before
    project.study["cavs"]["seeds"] -= 1
    shutil.rmtree(project.folder / lost)
    project.make_tables()
    assert project.tables_as_bytes() == before
