"""Dry runs and the rule graph, which only ask."""

import re

import pytest
from filelock import FileLock

from projects import REPOSITORY, write_photos
from robust_tcav.core.files import digest_of_file
from tiny import tiny_project


def disk(project):
    """All but Snakemake's own folder, and the study, which the tests save again."""
    paths = [path for path in project.folder.rglob("*") if ".snakemake" not in path.parts and path != project.file]
    return {path: (path.stat().st_mtime_ns, path.is_file() and digest_of_file(path)) for path in paths}


def planned(outcome):
    return set(re.findall(r"^ *(?:local)?(?:rule|checkpoint) (\w+):", outcome.output, re.MULTILINE))


@pytest.mark.parametrize("option", ["--dry-run", "--rulegraph", "--summary", "--list-rules"])
def test_asking_about_a_new_study_makes_no_file(tmp_path, option):
    project = tiny_project(tmp_path, with_model=False)
    before = disk(project)
    assert "write_report" in project.command_line(option).output
    assert disk(project) == before


def test_a_dry_run_shows_what_is_stale_and_neither_writes_nor_deletes_nor_waits(tmp_path):
    project = tiny_project(tmp_path)
    target = project.target("tables/summary.csv")
    project.make_tables()
    assert planned(project.snakemake(target, "-n")) == set()
    project.study["cavs"]["seeds"] += 1
    with FileLock(tmp_path / ".snakemake/robust-tcav.lock"), FileLock(tmp_path / "data/.lock"):
        before = disk(project)
        assert planned(project.snakemake(target, "-n")) == {"fit_cavs", "score_class", "gather_scores", "write_tables"}
        assert disk(project) == before
    write_photos(tmp_path / "photos/red", 21, seed=50)
    next(tmp_path.glob("data/store/*/logits/*.h5")).write_bytes(b"damaged")
    before = disk(project)
    assert {"select_photos", "extract", "fit_cavs"} <= planned(project.snakemake(target, "-n"))
    assert disk(project) == before


def test_the_rule_graph_is_the_documented_one(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    project.study["experiments"] = ["variance", "sort"]
    graph = project.snakemake("--rulegraph").output
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[start], names[end]) for start, end in re.findall(r"(\d+) -> (\d+)", graph) if names[end] != "all"}
    lines = re.findall(r"(?m)^ +([\w &]+) --> ([\w &]+)$", (REPOSITORY / "docs/development.md").read_text())
    assert edges == {
        (one, other) for ones, others in lines for one in ones.split(" & ") for other in others.split(" & ")
    }
    chain = ["select_photos", "extract", "fit_cavs", "score_class", "gather_scores", "write_tables", "draw_figure"]
    assert set(zip(chain, [*chain[1:], "write_report"], strict=True)) <= edges
