"""Whatever happens to a cached file, or to a model's file during a run, no table has a wrong number."""

import random
import shutil
from collections import defaultdict

import pytest
import yaml

from damage import DAMAGES, damage
from projects import REPOSITORY, Project, assert_same_tables, command
from robust_tcav.core.files import digest_of_file
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline.plan import Plan
from rows import some
from tiny import TinyNetwork, tiny_project

TABLES = ("summary", "ranking")
# Without these, a run has to read all the other files.
LAST_STEPS = ("results", "reliance", "scores", "similarities")


def make_tables(project):
    return project.snakemake(*(project.target(f"tables/{name}.csv") for name in TABLES))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The tests share it, and each leaves it mended."""
    project = tiny_project(tmp_path_factory.mktemp("cold"))
    del project.study["classes"]["cold"]
    archive = shutil.make_archive(project.folder / "blue", "zip", project.folder / "photos" / "blue")
    project.study["concepts"]["blue"] = {"archive": archive, "sha256": digest_of_file(project.folder / "blue.zip")}
    make_tables(project)
    project.kinds = list(cached_files(project))
    project.cold = Project(tmp_path_factory.mktemp("kept"), project.study)
    shutil.copytree(project.report, project.cold.report)
    return project


def cached_files(project):
    """By the folder that says what kind each is."""
    kinds = defaultdict(list)
    for file in sorted([*project.folder.glob("data/*/**/*"), *project.report.glob("tables/*")]):
        if file.is_file() and file.stat().st_size and "logs" not in file.parts and file.name[0] != ".":
            kinds[file.relative_to(project.folder).parts[1], file.suffix == ".checksum"].append(file)
    return kinds


def assert_mended(project, file, how, seed):
    damage(file, how, seed)
    kind = file.relative_to(project.folder).parts[1]
    if kind not in (*LAST_STEPS, project.study["name"]):
        for folder in (*(project.folder / "data" / name for name in LAST_STEPS), project.report):
            shutil.rmtree(folder, ignore_errors=True)
    project.snakemake(*(project.target(f"tables/{name}") for name in project.cold.tables_as_bytes()))
    assert_same_tables(project, project.cold)


@pytest.mark.parametrize("seed", range(6))
def test_a_run_after_any_damage_gives_a_cold_runs_tables(project, seed):
    rng = random.Random(seed)
    kinds = [files for (_, is_record), files in cached_files(project).items() if not is_record or seed % 3 == 0]
    assert_mended(project, rng.choice(rng.choice(kinds)), rng.choice(DAMAGES), seed)


@pytest.mark.slow
@pytest.mark.parametrize("how", DAMAGES)
def test_that_holds_for_every_kind_of_file(project, how):
    for seed, kind in some(enumerate(project.kinds)):
        if kind not in cached_files(project):  # a damaged file is made again only once a job needs it
            for folder in (project.folder / "data", project.report):
                shutil.rmtree(folder)
            make_tables(project)
        assert_mended(project, random.Random(seed).choice(cached_files(project)[kind]), how, seed)


@pytest.mark.parametrize(
    ("pattern", "how"),
    [
        ("data/store/*/gradients/first/*/*.h5", "values zeroed"),
        ("data/store/*/activations/first/*.h5", "zeroed"),
        ("data/results/*/summary.csv", "truncated"),
        ("data/archives/*/003.png", "one bit flipped"),
        ("reports/tiny/tables/summary.csv", "truncated"),
    ],
)
def test_the_files_that_matter_most(project, pattern, how):
    assert_mended(project, next(project.folder.glob(pattern)), how, 1)
    assert not make_tables(project).jobs


def test_a_store_of_the_first_format_gets_checksums(tmp_path):
    folder = shutil.copytree(REPOSITORY / "tests/stored/format-1", tmp_path / "sample")
    shutil.copytree(folder / "store", folder / "data" / "store")
    project = Project(folder, yaml.safe_load((folder / "study.yaml").read_text()))
    assert project.make_tables().photos_seen == 0
    damage(next(folder.glob("data/store/*/logits/*.h5")), "one bit flipped", 0)
    for results in (project.report, folder / "data" / "results", folder / "data" / "scores"):
        shutil.rmtree(results)
    assert project.make_tables().photos_seen == 4


@pytest.mark.parametrize("when", ["before", "while"])
def test_a_model_that_is_written_over_after_planning_is_not_stored_as_the_old_one(tmp_path, monkeypatch, when):
    monkeypatch.chdir((project := tiny_project(tmp_path)).folder)
    TinyNetwork(seed=1).save(tmp_path / "next.keras")
    copy = "import shutil; shutil.copyfile('next' + '.keras', 'tiny' + '.keras')"
    (tmp_path / "scaling.py").write_text(f"{copy * (when == 'while')}\nscale = lambda pixels: pixels / 127.5 - 1")
    project.study["models"]["tiny"] |= {"pixels": None, "preprocess": "scaling.py:scale"}
    request = Plan(project.save(), {}).models["tiny"].request
    exec(copy * (when == "before"))
    with pytest.raises(StudyError, match=r"tiny\.keras changed during the run"):
        request.load()
    assert not request.has_info


def test_clean_keeps_results_however_the_data_folder_is_spelt(tmp_path):
    project, scratch = tiny_project(tmp_path / "home"), tmp_path / "scratch"
    scratch.mkdir()
    (project.folder / "data").symlink_to(scratch)
    (project.folder / "default").mkdir()  # which Snakemake would take for a profile
    project.command_line(target := project.target("tables/summary.csv"))
    for folder in (project.folder, tmp_path):
        assert "Freed 0 bytes" in command(folder, "clean", "--data-dir", scratch).output
    assert not project.command_line(target, "--data-dir", scratch, "--verbose").jobs
