"""A study, a shell script and a program as written for the first release.

Add to them, but edit them only by an upgrade step of CHANGELOG.md.
"""

import json
import shlex

import pytest

import robust_tcav
from projects import Project, command
from robust_tcav.tables import read_table
from tiny import TinyNetwork, tiny_project

STUDY = """
name: released
seed: 3
models:
  tiny:
    source: tiny.keras
    pixels: [-1, 1]
    resize: stretch
    layers: [first, second]
    labels: [warm, green, cold]
    gradient: logit
    batch_size: 8
classes:
  warm: {path: photos/warm, label: 0, expects: red, rejects: [blue]}
  cold: {path: photos/cold, count: 10, concepts: [blue]}
concepts:
  red: {path: photos/red, category: colour}
  blue: {path: photos/blue, sample: 16, seed: 1, category: colour, negatives: [photos/random, photos/red]}
negatives: {pool: photos/random, sets: 3, sizes: [20]}
cavs: {methods: [mean, {svm: {C: 1}}], seeds: 2, test_fraction: 0.25}
experiments: {remove: {n: 2, trials: 3, concepts: red, layers: second, methods: mean}}
report: {photos: false}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tiny_project(tmp_path_factory.mktemp("released")).folder
    (folder / "released.yaml").write_text(STUDY)
    return folder


def test_the_commands(folder):
    def say(line, status=0):
        outcome = command(folder, *shlex.split(line), check=False)
        assert outcome.code == status, outcome.output
        return outcome.output

    init = "init photos --model tiny.keras --labels warm,green,cold --class warm --pixels -1 1 --study new.yaml"
    assert "classes: warm" in say(init)
    assert "second" in say("layers released.yaml --model tiny")
    assert "No problems" in say("check released.yaml --data-dir data")
    assert "1 model" in say("fetch released.yaml")
    assert "reports/released/figures/remove.png" in say("figures released.yaml")
    say("run released.yaml --cores 2")
    assert Project(folder, {"name": "released"}).finding("warm", "red") == "relies"
    TinyNetwork(seed=1).save(folder / "next.keras")
    say("run released.yaml reports/next/figures/scores.svg --model tiny=next.keras --name next --fail-on-rejected", 3)
    assert (folder / "reports/next/figures/scores.svg").read_text().startswith("<?xml")
    assert "of 6 answers changed" in say("compare reports/released reports/next --table changes.csv")
    assert "Would free" in say("clean --dry-run")
    assert "models" in json.loads(say("schema"))["properties"]


def test_the_python_names(folder):
    results = robust_tcav.run(folder / "released.yaml", cores=2, folder=folder, quiet=True)
    assert isinstance(results, robust_tcav.Results)
    assert read_table(results.report.parent / "tables/summary.csv").equals(results.summary)
    assert set(results.scores["method"]) == set(results.controls["method"]) == {"mean", "svm"}
    judgements = results.tables["expectations"].groupby("concept")["judgement"].unique().map(list)
    assert judgements.to_dict() == {"red": ["agrees"], "blue": ["inconclusive"]}
    assert list(results.ranking["obstacle"].dropna()) == ["just the class"]  # blue is drawn exactly as cold is
    assert "“blue” raises “cold”" in results.answers

    results.cav("red", "first", model="tiny", method="svm", negative_size=20).save(folder / "red.h5")
    cav = robust_tcav.load_cav(folder / "red.h5")
    assert isinstance(cav, robust_tcav.Cav)
    assert cav.vector.reshape(cav.shape).shape == (90,)
    applied = cav.apply(results.model("tiny"), folder / "photos/warm", label="warm", gradient="logit")
    assert list(applied) == ["margin", "is_concept", "cosine", "sensitivity"]
    assert applied["is_concept"].all()

    model = robust_tcav.Model(folder / "tiny.keras", pixels=(-1, 1), labels=["warm", "green", "cold"])
    assert "first" in set(model.layers["name"])
    warm, red, pool = (folder / "photos" / name for name in ("warm", "red", "random"))
    keys = {"layers": "first", "gradient": "logit", "sets": 3, "sizes": 20, "seeds": 2, "test_fraction": 0.25}
    scored = robust_tcav.score(model, {"warm": warm}, {"red": red}, pool, methods="mean", seed=3, **keys)
    same = results.summary.query("concept == 'red' and layer == 'first' and method == 'mean'")
    assert scored.summary["alignment"].item() == pytest.approx(same["alignment"].item(), abs=1e-5)
    with pytest.raises(robust_tcav.StudyError, match="unknown layer"):
        robust_tcav.score(model, {"warm": warm}, {"red": red}, pool, layers="third", sets=3, sizes=20)
