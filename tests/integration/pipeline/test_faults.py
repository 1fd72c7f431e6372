"""Runs that are killed, interrupted, short of disk or started twice. The same command finishes each of them."""

import os
import shutil
import signal
import sys
import time
from collections import Counter
from itertools import cycle, takewhile

import keras
import pandas as pd
import pytest

from projects import Outcome, Project, assert_same_tables, execute, write_photos
from robust_tcav.core.messages import DISK_FULL, StudyError
from robust_tcav.pipeline.plan import Plan
from robust_tcav.runner.lock import lock_folders
from robust_tcav.store.packs import RowStore
from rows import some
from tiny import tiny_project

PHOTOS = 12 + 20 + 600

# The study's own preprocessing, which meets the fault named in the file `fault` well into the extraction.
SCALING = """
import os, pathlib, resource, signal, time
seen = 0

def scale(pixels):
    global seen
    seen += len(pixels)
    if seen > 450 and (file := pathlib.Path("fau" + "lt")).exists():
        fault, group = file.read_text().split()
        file.unlink()
        if fault == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        elif fault == "SIGTERM":  # to the command alone
            os.kill(int(group), signal.SIGTERM)
            time.sleep(60)
        else:
            os.killpg(int(group), signal.Signals[fault])
            os.kill(os.getpid(), signal.SIGKILL) if fault == "SIGKILL" else time.sleep(1)
    return pixels / 127.5 - 1
"""


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("undisturbed"))
    write_photos(project.folder / "photos" / "random", 600, 9)
    (project.folder / "scaling.py").write_text(SCALING)
    del project.study["models"]["tiny"]["pixels"], project.study["classes"]["cold"], project.study["concepts"]["blue"]
    project.study["models"]["tiny"] |= {"preprocess": "scaling.py:scale", "batch_size": 16}
    project.study["negatives"]["sizes"] = [200]
    project.outcome = project.command_line("--verbose")
    assert project.outcome.photos_seen == PHOTOS
    return project


@pytest.fixture
def project(undisturbed, tmp_path):
    shutil.copytree(undisturbed.folder, tmp_path / "run", ignore=shutil.ignore_patterns("data", "reports", ".*"))
    return Project(tmp_path / "run", undisturbed.study)


def finish(run):
    output = run.communicate()[0]
    return Outcome(run.returncode, output)


@pytest.mark.acceptance
def test_the_photos_extracted_before_a_fault_are_kept(project, undisturbed):
    write_photos(project.folder / "photos" / "more", 1400, 10)
    project.study = undisturbed.study | {"concepts": {"red": "photos/red", "more": "photos/more"}}
    stored = [0]
    faults = {"SIGKILL": "", "SIGINT": "resumes the run", "SIGTERM": "resumes the run", "full": "Error: "}
    for fault, said in faults.items():
        with project.start() as run:
            (project.folder / "fault").write_text(f"{fault} {run.pid}")
            stopped = finish(run)
        assert stopped.code
        assert said in stopped.output
        assert "Traceback" not in stopped.output
        stored.append(len(RowStore(next(project.folder.glob("data/store/*/activations/first"))).index))
        assert stored[-1] >= stored[-2] + 256
    assert project.make_tables().photos_seen == PHOTOS + 1400 - stored[-1]
    scores = project.table("scores").query("concept == 'red'").reset_index(drop=True)
    pd.testing.assert_frame_equal(scores, undisturbed.table("scores"), check_dtype=False, rtol=1e-4, atol=1e-5)


@pytest.mark.acceptance
def test_a_run_that_is_stopped_in_each_stage_in_turn_ends_the_same(project, undisturbed):
    stages = (
        "select_photos",
        "fit_cavs",
        "score_class",
        "gather_scores",
        "write_tables",
        "draw_figure",
        "write_report",
    )
    finished = Counter()
    for stage, how in some(zip(stages, cycle((signal.SIGKILL, signal.SIGINT)))):
        with project.start("--verbose") as run:
            said = "".join(takewhile(lambda line, stage=stage: not line.endswith(f"rule {stage}:\n"), run.stdout))
            time.sleep(0.05)  # Snakemake can miss a Ctrl-C in the instant in which it starts a job
            os.killpg(run.pid, how)
            for line in run.stdout:
                said += line
                if line.startswith("localrule"):  # and a user would then press it again
                    os.killpg(run.pid, how)
        assert run.returncode, said
        finished += Outcome(0, said).jobs
    finished += project.command_line("--verbose").jobs
    assert finished <= undisturbed.outcome.jobs  # no job twice; a signal may cut off the line of one that finished
    assert project.tables_as_bytes() == undisturbed.tables_as_bytes()
    assert (project.report / "index.html").read_text().rstrip().endswith("</html>")


@pytest.mark.acceptance
def test_a_second_run_waits_for_the_first(project, undisturbed):
    with project.start("--verbose") as first:
        next(line for line in first.stdout if "checkpoint extract:" in line)
        os.killpg(first.pid, signal.SIGSTOP)
        with project.start("--verbose") as second:
            waited = any("waiting for another run" in line for line in second.stdout)
            os.killpg(first.pid, signal.SIGCONT)
            outcomes = finish(first), finish(second)
    assert waited
    assert [outcome.code for outcome in outcomes] == [0, 0]
    assert not outcomes[1].jobs
    assert_same_tables(project, undisturbed)


def test_damaged_and_deleted_files_are_made_again(undisturbed):
    before, data = undisturbed.tables_as_bytes(), undisturbed.folder / "data"
    cav_files = sorted(data.glob("cavs/*.h5"))
    cav_files[0].unlink()
    assert undisturbed.snakemake().jobs["fit_cavs"] == 1
    next(data.glob("store/*/logits/*.h5")).unlink()
    for file in (cav_files[1], *(file for file in data.glob("*/*.json"))):
        file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    assert undisturbed.snakemake().photos_seen == 12
    assert undisturbed.tables_as_bytes() == before


def test_a_log_that_cannot_be_written_is_reported_as_a_full_disk(tmp_path):
    outcome = execute(
        [sys.executable, "-m", "robust_tcav.runner", "extract/m.json", "/dev/full", "out"], tmp_path, False
    )
    assert (outcome.code, outcome.output) == (1, f"robust-tcav: Error: {DISK_FULL}\n")


def test_too_little_disk_is_reported_before_any_photo_is_extracted(tmp_path, monkeypatch):
    project = tiny_project(tmp_path)
    wide = [
        keras.layers.UpSampling2D(50_000, name="wide"),
        keras.layers.GlobalAveragePooling2D(),
        keras.layers.Dense(3),
    ]
    keras.Sequential([keras.Input((8, 8, 3)), *wide]).save(tmp_path / "wide.keras")
    project.study["models"]["wide"] = project.study["models"]["tiny"] | {"source": "wide.keras", "layers": ["wide"]}
    outcome = project.snakemake(check=False)
    # 124 photos and 24 gradients, of 400,000² × 3 values.
    assert "Too little disk space: the run would add 284.2 TB" in outcome.output
    assert not list(tmp_path.glob("data/store/*"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StudyError, match=r"284\.2 TB"):  # now known without a job
        Plan(project.file, {}).require_space()

    with lock_folders(print) as held, project.start() as queued:  # as while `clean` is making room
        waited = any("waiting for another run" in line for line in queued.stdout)
        held.close()
        outcome = finish(queued)
    assert waited
    assert "Too little disk space" in outcome.output
