"""One study through the real workflow, checked against answers worked out by hand."""

import hashlib
import os
import re
import shutil
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from projects import read_photos
from robust_tcav.cavs.methods import METHODS
from robust_tcav.runner.fork_server import ADDRESS
from rows import some
from tiny import TinyNetwork, tiny_project

SERIES = ["model", "class", "concept", "layer", "method", "negative_size"]
KINDS = {"tiny": "probability", "by logit": "logit", "by log": "log_probability"}


def three_model_project(folder):
    project = tiny_project(folder)
    model = project.study["models"]["tiny"]
    project.study["models"] = {name: model | {"gradient": kind} for name, kind in KINDS.items()}
    methods = {name: {"count": 3} if name == "sgd_average" else {} for name in METHODS}
    project.study["cavs"] = {"methods": methods, "seeds": 2, "test_fraction": 0}
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = three_model_project(tmp_path_factory.mktemp("a folder's name"))
    project.cold = project.snakemake()
    return project


@cache
def photos_of(project, role, name, size=None, index=None):
    rows = project.table("photos").query("model == 'tiny' and role == @role and set == @name")
    if role == "negative":
        rows, name = rows.query("negative_size == @size and (negative_set == @index or @index == -1)"), "random"
    return read_photos(project.folder / "photos" / name / file for file in rows["file"])


@pytest.mark.parametrize("table", ["scores", "controls"])
def test_every_mean_and_median_run_equals_the_one_by_hand(project, table):
    network = TinyNetwork()
    rows = project.table(table).query("method in ('mean', 'median') and seed == 0")
    assert len(rows) == 3 * 2 * (2 if table == "scores" else 1) * 2 * 2 * 2 * 3
    for row in some(rows.rename(columns={"class": "target"}).itertuples()):
        if table == "scores":
            sides = [("concept", row.concept), ("negative", "random", row.negative_size, row.negative_set)]
        else:
            sides = [("negative", "random", row.negative_size, (row.negative_set + step) % 3) for step in (0, 1)]
        first, second = (network.activations(photos_of(project, *side))[row.layer] for side in sides)
        cav = getattr(np, row.method)(first, axis=0) - getattr(np, row.method)(second, axis=0)
        label = {"warm": 0, "cold": 2}[row.target]
        gradients = network.gradients(photos_of(project, "class", row.target), label, KINDS[row.model])[row.layer]
        sensitivities = gradients @ cav / np.linalg.norm(cav)
        assert row.score == pytest.approx(np.mean(sensitivities > 0))
        assert row.mean_sensitivity == pytest.approx(sensitivities.mean(), rel=1e-3, abs=1e-7)
        assert row.alignment == pytest.approx(np.mean(sensitivities / np.linalg.norm(gradients, axis=1)), abs=1e-5)


def test_the_tables_have_their_fixed_columns(project):
    runs = [*SERIES, "negative_set", "seed", "score", "mean_sensitivity", "alignment", "accuracy"]
    assert list(project.table("scores")) == list(project.table("controls")) == runs
    summary = (
        "runs score_mean score_sd alignment alignment_low alignment_high accuracy p_ttest p_value p_adjusted verdict"
    )
    assert list(project.table("summary"))[:17] == SERIES + summary.split()


def test_the_summary_follows_from_the_runs(project):
    scores, controls = project.table("scores").groupby(SERIES), project.table("controls").groupby(SERIES)
    summary = project.table("summary").set_index(SERIES)
    assert len(summary) == 3 * 2 * 2 * 2 * len(METHODS) * 2
    for key, row in some(summary.iterrows()):
        runs, control = scores.get_group(key), controls.get_group((*key[:2], "random", *key[3:]))["score"]
        assert row["runs"] == len(runs) == 6
        assert (row["score_mean"], row["score_sd"]) == pytest.approx((runs["score"].mean(), runs["score"].std()))
        assert row["alignment_low"] < row["alignment"] == pytest.approx(runs["alignment"].mean())
        assert row["alignment_high"] > row["alignment"]
        if spread := (runs["score"].var() + control.var()) / 6:
            t = (row["score_mean"] - control.mean()) / spread**0.5
            assert row["p_ttest"] == pytest.approx(2 * stats.t.sf(abs(t), 10), rel=1e-5)


def test_the_permutation_test_projects_photos_on_the_mean_unit_gradient(project):
    network = TinyNetwork()
    gradients = network.gradients(photos_of(project, "class", "warm"), 0, "probability")["first"]
    direction = np.mean(gradients / np.linalg.norm(gradients, axis=1, keepdims=True), axis=0)
    sides = photos_of(project, "concept", "blue"), photos_of(project, "negative", "random", 10, -1)
    expected = stats.ttest_ind(*(network.activations(side)["first"] @ direction for side in sides), equal_var=False)
    rows = project.table("summary").set_index(SERIES[:4]).sort_index().loc["tiny", "warm", "blue", "first"]
    np.testing.assert_allclose(rows.query("negative_size == 10")["t_statistic"], expected.statistic, rtol=1e-4)


def test_the_correction_counts_each_test_once_whatever_the_methods(project):
    summary = project.table("summary")
    for _, rows in some(summary.groupby("method")):
        np.testing.assert_allclose(rows["p_adjusted"], stats.false_discovery_control(rows["p_value"]), rtol=1e-8)


def test_the_verdicts_are_those_built_into_the_network(project):
    verdicts = project.table("summary").query("model == 'tiny'").groupby(["class", "concept"])["verdict"].agg(set)
    assert verdicts.to_dict() == {
        ("warm", "red"): {"raises"},
        ("warm", "blue"): {"lowers"},
        ("cold", "red"): {"lowers"},
        ("cold", "blue"): {"raises"},
    }


def test_models_with_the_same_weights_share_the_store(project):
    # All 124 photos once, and the 24 class photos again for the second of the two stored gradients.
    assert project.cold.photos_seen == 124 + 24


def test_the_report_opens_with_the_answers_and_records_their_origin(project):
    page = (project.report / "index.html").read_text(encoding="utf-8")
    assert page.index('id="ranking"') < page.index('id="scores"')
    assert "At second of by logit the gradient points the same way" in page
    assert "test_fraction is 0" in page
    assert all(some(project.table("summary")["accuracy"].isna()))
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert str(project.folder.parent) not in page
    network = TinyNetwork()
    weights = b"".join(each.astype(np.float32).tobytes() for each in (network.first, network.second, network.last))
    assert hashlib.sha256(weights).hexdigest() in page
    red = sorted(
        hashlib.sha256(file.read_bytes()).hexdigest() + "\n" for file in (project.folder / "photos/red").iterdir()
    )
    assert hashlib.sha256("".join(red).encode()).hexdigest() in page
    assert "test_fraction: 0" in page
    assert re.search(r"tensorflow \d", page)


def test_every_job_has_a_log(project):
    stages = Counter(re.sub(r"write_\w+_tables", "write_tables", rule) for rule in project.cold.jobs.elements())
    for rule, count in some(stages.items()):
        logs = [file.read_text() for file in (project.folder / "data" / "logs" / rule).iterdir()]
        assert [f"{rule}: done" in log for log in logs] == [True] * count


def test_a_second_run_does_nothing(project):
    assert "Nothing to be done" in project.snakemake().output


def test_a_deleted_figure_comes_back_alone(project):
    figure = project.report / "figures" / "scores.png"
    before = figure.read_bytes()
    figure.unlink()
    assert project.snakemake(project.target("figures/scores.png")).jobs == {"draw_figure": 1}
    assert figure.read_bytes() == before
    assert Image.open(figure).format == "PNG"
    assert set(project.snakemake().jobs) <= {"write_report"}


def test_a_figure_is_also_a_target_as_svg_and_pdf(project):
    outcome = project.command_line(project.target("figures/accuracy.svg"), project.target("figures/accuracy.pdf"))
    assert "Up to date" in outcome.output
    assert "<svg" in (project.report / "figures" / "accuracy.svg").read_text()
    assert (project.report / "figures" / "accuracy.pdf").read_bytes().startswith(b"%PDF")


def test_the_command_ends_with_the_answers_and_the_report(project):
    output = project.command_line().output
    lines = output.splitlines()
    assert project.answers["text"] in output and project.finding("warm", "red") == "relies"
    assert "tiny: “blue” lowers “warm” at first and second." in (project.report / "answers.txt").read_text("utf-8")
    assert lines[-1] == f"Report: {project.report / 'index.html'}"


@pytest.mark.acceptance
def test_two_cold_runs_give_the_same_bytes(project, tmp_path, monkeypatch):
    first, again = tiny_project(tmp_path / "first"), tiny_project(tmp_path / "again")
    first.study["cavs"] = again.study["cavs"] = project.study["cavs"] | {"test_fraction": 0.33}
    first.make_tables()
    monkeypatch.delenv(ADDRESS, raising=False)  # the first had the warm process
    again.make_tables()
    assert again.tables_as_bytes() == first.tables_as_bytes()


def test_the_smallest_study_leaves_empty_what_it_cannot_give(tmp_path):
    project = tiny_project(tmp_path)
    del project.study["models"]["tiny"]["layers"]
    project.study |= {
        "name": 'Ze\u0300bre\'s $HOME; "1" 🦓',
        "concepts": {"=<b>$x_1$ {a}": "photos/red", "NA": "photos/blue"},
        "negatives": {"folders": ["photos/random"]},
        "cavs": {"seeds": 1},
    }
    (tmp_path / "photos/red/000.png").rename(tmp_path / "photos/red" / os.fsdecode(b"z\xe8bre.png"))
    shutil.copyfile(tmp_path / "photos/warm/000.png", tmp_path / "photos/random/000.png")
    assert "extract" in project.command_line("--dry-run").output
    assert not project.report.exists()
    project.command_line()
    summary = pd.read_csv(project.report / "tables/summary.csv", keep_default_na=False)
    assert set(summary["concept"]) == {"'=<b>$x_1$ {a}", "NA"}
    assert set(summary["p_ttest"]) == set(summary["score_sd"]) == {""}
    assert (set(summary["negative_size"]), set(summary["runs"])) == ({60}, {1})
    assert summary["accuracy"].min() > 0.8
    assert project.table("controls").empty
    page = (project.report / "index.html").read_text(encoding="utf-8")
    assert "“=&lt;b&gt;$x_1$ {a}” raises “warm”" in page
    assert "<b>" not in page
    assert "The class “warm” shares 1 image with the negatives" in page
    assert "at least two different negative sets" in page
