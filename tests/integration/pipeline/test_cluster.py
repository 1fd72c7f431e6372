"""What a cluster needs, short of a scheduler: shards, resources, a data folder elsewhere, and fetching first."""

import re
import shutil
from types import SimpleNamespace

import pytest

from projects import Project, assert_same_tables, command, write_photos
from robust_tcav.core.files import digest_of_file
from robust_tcav.pipeline.plan import Plan
from robust_tcav.runner.resources import JobResources
from robust_tcav.store.packs import open_hdf5
from tiny import tiny_project


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("local"))
    project.make_tables()
    return project


def test_fetched_and_sharded_on_scratch_space(local, tmp_path):
    project, scratch = tiny_project(tmp_path / "home"), ("--data-dir", tmp_path / "scratch space")
    archive = shutil.make_archive(tmp_path / "red", "zip", project.folder / "photos" / "red")
    project.study["concepts"]["red"] = {"archive": archive, "sha256": digest_of_file(tmp_path / "red.zip"), "count": 20}
    project.study["models"]["tiny"]["shard_size"] = 70
    assert "1 model and 1 archive at hand" in command(project.folder, "fetch", project.save(), *scratch).output
    (tmp_path / "red.zip").unlink()

    outcome = project.command_line(project.target("tables/summary.csv"), *scratch, "--verbose")
    assert (outcome.jobs["fetch_archive"], outcome.jobs["extract_shard"], outcome.photos_seen) == (0, 2, 124)
    assert_same_tables(project, local)
    assert not (project.folder / "data").exists()

    photos = []
    for pack in scratch[1].glob("store/*/activations/first/*.h5"):
        with open_hdf5(pack) as file:
            photos.append(set(file["photos"][:]))
    assert (list(map(len, photos)), len(set.union(*photos))) == ([62, 62], 124)

    # Another folder's study shares the store, and clean there keeps what the first one uses.
    (tmp_path / "other").mkdir()
    assert "Freed 0 bytes" in command(tmp_path / "other", "clean", *scratch).output
    assert not project.command_line(project.target("tables/summary.csv"), *scratch, "--verbose").jobs


@pytest.mark.acceptance
def test_a_node_runs_what_was_planned_although_the_study_is_edited(local, tmp_path):
    project = tiny_project(tmp_path / "home")
    shutil.copy(local.folder / "tiny.keras", project.folder)
    Project(tmp_path, project.study | {"seed": 7}).save()
    script = f'#!/bin/sh\ncp {tmp_path}/{project.file.name} {project.file}\nsh "$1" >&2\n'
    (submit := tmp_path / "submit").write_text(script)
    submit.chmod(0o755)
    options = ["--profile", "generic", "--cluster-generic-submit-cmd", submit, "--seconds-between-status-checks", "1"]
    project.command_line(project.target("tables/summary.csv"), *options)
    assert "seed: 7" in project.file.read_text()
    assert_same_tables(project, local)


@pytest.mark.slow
def test_another_scheduler_which_passes_on_no_environment(local, tmp_path):
    project = tiny_project(tmp_path / "home")
    script = f'#!/bin/sh\necho "$@" >>{tmp_path}/asked\nenv -i PATH="$PATH" sh "$4" >&2\n'
    (submit := tmp_path / "submit").write_text(script)
    submit.chmod(0o755)
    options = ["--profile", "generic", "--profile", "gpu"]
    options += ["--cluster-generic-submit-cmd", f"{submit} {{resources.gpu}} {{name}} {{resources.mem_mb}}"]
    options += ["--data-dir", tmp_path / "scratch", "--seconds-between-status-checks", "1"]
    project.command_line(*options)
    assert project.finding("warm", "red") == "relies"
    (whole := Project(shutil.copytree(local.folder, tmp_path / "local"), local.study)).snakemake()
    assert_same_tables(project, whole)
    asked = [line.split()[1].partition("_")[0] for line in (tmp_path / "asked").read_text().splitlines()]
    chains = ["extract", "cavs", "scores", "figures"], ["extract", "describe", "detectors", "erase", "figures"]
    assert [[job for job in asked if job in chain] for chain in chains] == list(chains)
    assert len(asked) == 7
    gpus = [line.split()[0] for line in (tmp_path / "asked").read_text().splitlines()]
    assert gpus == [str(int(job in ("extract", "erase"))) for job in asked]

    project.study["models"]["tiny"] |= {"pixels": [0, 1], "layers": ["frist"]}  # only a node can find this out
    said = project.command_line(*options, "--retries", "0", check=False).output
    assert "Error: models.tiny.layers: unknown layer 'frist'. Did you mean 'first'?" in said


def resources_of(project, rule, on_cluster=True, gpus=None, attempt=1):
    plan = Plan(project.save(), {})
    job = (plan.models["tiny"].shards or [plan.models["tiny"].extraction])[0]
    costs = JobResources(plan, SimpleNamespace(cores=8, gpus=gpus, on_cluster=on_cluster), lambda _: job.is_parallel)
    wildcards = SimpleNamespace(job=job.name)
    found = {name: each(wildcards, attempt) for name, each in costs.of(rule).items()}
    if rule.startswith("extract"):
        found |= {"threads": costs.threads(wildcards), "gpu": costs.with_gpu(rule)["gpu"](wildcards)}
    return found


def test_resources_grow_with_the_study_and_with_each_attempt(local, monkeypatch):
    monkeypatch.chdir(local.folder)
    negatives = {"pool": "photos/many", "sets": 2, "sizes": [1500]}
    large = Project(local.folder, local.study | {"negatives": negatives, "cavs": {"methods": ["svm"]}})
    write_photos(local.folder / "photos" / "many", 3000, 7)
    small, larger = (resources_of(each, "fit_cavs") for each in (local, large))
    assert all(larger[name] > small[name] for name in ("mem_mb", "runtime"))
    assert resources_of(local, "fit_cavs", attempt=2) == {name: 2 * value for name, value in small.items()}
    assert (resources_of(local, "extract")["threads"], resources_of(large, "extract_shard")["threads"]) == (1, 7)
    assert resources_of(local, "extract", on_cluster=False)["threads"] == 8


@pytest.mark.parametrize(
    ("on_cluster", "limit", "device", "asked"),
    [
        (False, None, "auto", 1),
        (False, 0, "auto", None),
        (False, None, "cpu", None),
        (True, None, "auto", None),
        (True, 4, "auto", 1),
        (True, 4, "cpu", None),
        (True, None, "cuda", 1),
        (True, None, "cuda:1", 2),  # a job's GPUs are numbered from 0
    ],
)
def test_a_cluster_is_asked_for_a_gpu_only_when_the_user_wants_one(
    local, monkeypatch, on_cluster, limit, device, asked
):
    monkeypatch.chdir(local.folder)
    project = Project(
        local.folder, local.study | {"models": {"tiny": local.study["models"]["tiny"] | {"device": device}}}
    )
    assert resources_of(project, "extract", on_cluster, limit)["gpu"] == asked


def test_clean_keeps_the_study_of_another_folder_that_links_to_the_same_data(local, tmp_path):
    shutil.copytree(local.folder / "data", tmp_path / "scratch", ignore=shutil.ignore_patterns("studies"))
    project = tiny_project(tmp_path / "one")
    shutil.copy(local.folder / "tiny.keras", project.folder)
    for folder in (project.folder, tmp_path / "two"):
        folder.mkdir(exist_ok=True)
        (folder / "data").symlink_to(tmp_path / "scratch")
    project.make_tables()
    assert f"In use: {project.file}" in command(tmp_path / "two", "clean").output
    assert list(tmp_path.glob("scratch/store/*/logits/*.h5"))


@pytest.mark.parametrize("folder", [".", "a{b}", "<b>"])
def test_a_data_folder_that_cannot_work_is_refused(local, folder):
    outcome = local.command_line("--data-dir", folder, check=False)
    assert re.fullmatch(r"Error: The data folder cannot be .*\n", outcome.output)
