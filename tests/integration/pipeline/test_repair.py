"""`repair` through the real workflow, for one Keras model and the same in PyTorch."""

import json
import os
import shutil
import signal
import sys
import time
from copy import deepcopy

import numpy as np
import pytest

from cards import headlines_in
from drawing import clipped_or_overlapping, drawn, with_long_names
from marks import mark_project
from projects import REPOSITORY, Project, command, execute
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.graph import STAGES
from rows import some

FILES = {"net": "models/net.keras", "module": "models/module.pt2"}
MODULE = """import sys

import torch

sys.path.append({support!r})
from marks import mark_module


def build():
    return mark_module(32)
"""
WITHOUT_US = """
import sys
sys.modules["robust_tcav"] = None
from pathlib import Path
import numpy as np
from PIL import Image

photos = np.stack([np.asarray(Image.open(file)) for name in ("sea", "sky") for file in sorted(Path(name).iterdir())])
stamped = photos[30:].copy()
stamped[:, 5:9, 5:9] = 0, 255, 0
inputs = np.concatenate([photos, stamped]).astype("float32") / 255
if sys.argv[1].endswith(".keras"):
    import keras
    logits = np.log(keras.models.load_model(sys.argv[1], safe_mode=True)(inputs).numpy())
else:
    import torch
    logits = torch.export.load(sys.argv[1]).module()(torch.tensor(inputs).movedim(3, 1)).numpy(force=True)
np.save(sys.argv[2], np.diff(logits)[:, 0])
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = mark_project(tmp_path_factory.mktemp("repair"), train=["sea", "sky"])
    (project.folder / "module.py").write_text(MODULE.format(support=str(REPOSITORY / "tests/support")))
    study = project.study
    study["models"]["net"]["layers"] = ["colours", "pooled"]
    study["models"]["module"] = study["models"]["net"] | {"source": "module.py:build", "size": 16}
    study["concepts"] = {"logo": study["concepts"]["logo"], "blue": "train/sea"}
    study["classes"] = {"sea": {"path": "sea", "rejects": ["logo"], "expects": ["blue"]}, "sky": "sky"}
    study["repair"] = {"concepts": ["logo"], "train": {"sea": "train/sea", "sky": "train/sky"}, "layers": "colours"}
    study["repair"]["test"] = {"sky": "sky"}
    nudging = {"models": "net", "classes": "sea", "concepts": "logo", "photos": "sky", "epsilon": 20}
    study["experiments"] = {"adversarial": nudging}
    original = (project.folder / "shortcut.keras").read_bytes()
    outcome = project.command_line()
    assert (project.folder / "shortcut.keras").read_bytes() == original
    return project, outcome


@pytest.fixture
def project(finished, tmp_path):
    study = deepcopy(finished[0].study) | {"experiments": {}}
    return Project(shutil.copytree(finished[0].folder, tmp_path / "copy"), study)


@pytest.mark.parametrize("model", FILES)
def test_the_file_opens_without_our_package_and_answers_as_the_report_says(finished, model, tmp_path):
    project = finished[0]
    execute([sys.executable, "-c", WITHOUT_US, project.report / FILES[model], tmp_path / "sea.npy"], project.folder)
    seas, skies, stamped = np.load(tmp_path / "sea.npy").reshape(3, 30)
    stated = project.table("repair_photos").query("model == @model and edit == 'none'").sort_values(["class", "file"])
    assert list(stated["log_odds_after"]) == pytest.approx([*seas, *-skies], abs=1e-4)
    assert list(stated["label_after"]) == [*(seas > 0), *(skies > 0)]

    [row] = project.table("repair").query("model == @model and measure == 'stamp answers'").to_dict("records")
    assert (row["before"], row["after"]) == (1, np.mean((stamped > 0) != (skies > 0))) == (1, 0)


def test_the_report_opens_with_the_file_to_ship_in_place_of_each_model(finished):
    shown = headlines_in(finished[0])
    assert shown == [("FAIL", f"reports/marks/models/{file}") for file in ("net.keras", "module.pt")]
    assert all((finished[0].folder / file).is_file() for _, file in shown)
    assert all(file in finished[0].answers["text"].rpartition("FAIL: ")[2] for _, file in shown)  # and the text ends so


def test_the_table_has_each_measure_and_the_expected_concept_survives(finished):
    for _, rows in some(finished[0].table("repair").groupby("model")):
        groups = rows.query("measure == 'group accuracy'").set_index(["class", "shows"])
        assert list(groups.index[groups["before"] < 1]) == [("sky", "with")]
        assert list(groups["after"]) == [1] * 4
        [blue] = rows.query("measure == 'expected reliance'").to_dict("records")
        assert blue["after"] > 1
        assert rows.query("measure == 'mean test accuracy'")["after"].item() == 1


def test_the_terminal_the_json_and_the_page_say_what_happened(finished):
    project, outcome = finished
    assert project.answers["text"] in outcome.output
    assert "reports/marks/models/module.pt2" in outcome.output
    saved = {file.name for file in (project.report / "models").iterdir()}
    assert saved == {"net.keras", "module.pt2", "module.pt"}
    assert len(project.answers["repair"]) == len(project.table("repair"))
    assert '<figure id="repair"' in (project.report / "index.html").read_text(encoding="utf-8")
    assert clipped_or_overlapping(drawn("repair", with_long_names(project.report))) == []


def test_the_mark_gives_away_skies_that_were_nudged_into_seas(finished):
    """Every real sea has the mark, and a nudge can only change the colour."""
    row = finished[0].table("adversarial").set_index(["layer", "measure"]).sort_index().loc["pooled"].loc["presence"]
    assert list(row[["real", "nudged", "auc"]]) == [pytest.approx(1, abs=0.2), pytest.approx(0, abs=0.2), 1]
    assert "30 images ran out of steps" in " ".join(finished[1].output.split())


def test_a_study_takes_both_files_without_further_keys(project):
    project.study["models"] = {name: project.target(file) for name, file in FILES.items()}
    del project.study["repair"]["layers"]
    assert "would write over this model's own file" in project.command_line(check=False).output
    del project.study["repair"]
    project.study["name"] = "fixed"
    del project.study["classes"]["sea"]["expects"], project.study["concepts"]["blue"]
    project.command_line(project.target("tables/expectations.csv"), "--fail-on-rejected")
    assert set(project.table("expectations")["judgement"]) == {"agrees"}


def test_only_what_an_edit_touches_is_made_again(project):
    del project.study["models"]["module"]
    project.snakemake(project.target("tables/repair.csv"))
    (project.report / FILES["net"]).unlink()
    command(project.folder, "clean")
    jobs = project.snakemake(project.target(FILES["net"])).jobs
    assert jobs == {"write_repaired_model": 1}
    del project.study["classes"]["sea"]["expects"]
    jobs = project.snakemake(project.target("tables/repair.csv")).jobs
    assert (jobs["repair_model"], jobs["assess_repair"]) == (0, 1)


def test_a_model_that_is_no_better_is_not_saved_and_an_earlier_one_does_not_stand_in(project):
    project.study["models"] = {"net": project.study["models"]["net"] | {"source": "twin.keras"}}
    outcome = project.snakemake(project.target("tables/repair.csv"), project.target(FILES["net"]), "-k", check=False)
    assert outcome.code == 1 and "saved no such file" in outcome.output
    assert "not saved" in set(project.table("repair")["measure"])
    assert not (project.report / FILES["net"]).exists()


def test_a_killed_repair_leaves_no_model_and_starts_again(project):
    project.study |= {"name": "killed", "models": {"net": project.study["models"]["net"]}}
    project.study["repair"] |= {"batch_size": 64}
    old = set((logs := project.folder / "data/logs/repair_model").iterdir())
    running = project.start(project.target("tables/repair.csv"))
    while running.poll() is None and not any("of tuning" in file.read_text() for file in set(logs.iterdir()) - old):
        time.sleep(0.01)
    os.killpg(running.pid, signal.SIGKILL)
    running.communicate()
    assert not (project.report / "models").exists()

    project.command_line(project.target("tables/repair.csv"))
    assert project.table("repair").query("measure == 'worst group'")["after"].item() == 1
    assert [file.name for file in (project.report / "models").iterdir()] == ["net.keras"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"repair": {"train": {"sea": "sea", "sky": "sky"}}}, "name the concepts to take out"),
        ({"repair": {"concepts": "logo"}}, "give training images for at least two labels"),
        ({"repair": {"concepts": "lgoo", "train": {"sea": "sea", "sky": "sky"}}}, "Did you mean 'logo'?"),
        ({"repair": {"concepts": "logo", "train": {"sea": "sea", "sky": "skye"}}}, "repair.train.sky"),
        ({"experiments": ["repair"]}, "repair is a section of its own"),
    ],
)
def test_a_mistake_is_refused_before_any_job(project, change, message):
    project.study |= change
    outcome = project.snakemake(check=False)
    assert (outcome.code, outcome.jobs) == (1, {})
    assert message in outcome.output


def test_every_output_that_a_task_names_is_an_input_of_its_rule(finished):
    data = finished[0].folder / "data"
    tasks = {file: json.loads(file.read_bytes()) for file in data.glob("tasks/*/*.json")}
    tasks = {file: task for file, task in tasks.items() if file.parent.name in STAGES and "needs" in task}
    outputs = {paths.output(file.parent.name, file.stem) for file in tasks}
    checked = 0
    for file, task in tasks.items():
        named = {output for output in outputs if f'"{output}' in json.dumps(task["arguments"])}
        assert named <= {paths.output(*job) for job in task["needs"]}, file
        checked += len(named)
    assert checked > 10
