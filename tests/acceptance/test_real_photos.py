import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from projects import REPOSITORY, Project
from robust_tcav.core.files import digest_of_file
from servers import serving

pytestmark = pytest.mark.acceptance
RESNET = "hf://timm/resnet18.a1_in1k"


def torch_name(layer):
    """KerasHub's stack2_block1_out is layer3.1."""
    stack, block = re.findall(r"\d", layer)
    return f"layer{int(stack) + 1}.{block}"


def torch_resnet18(shared, folder):
    """The reference's own network, as a function."""
    code = f"import sys\nsys.path.append({str(shared / 'peer')!r})\nfrom resnet import ResNet\n"
    (folder / "net.py").write_text(f"{code}build = lambda: ResNet('resnet18')")
    scaling = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    return {"source": "net.py:build", "size": 224, "preprocess": scaling}


@pytest.fixture(params=["keras", "torch"])
def reference(request, shared, tmp_path, forbid):
    """Reads a table of known answers, and gives it with the model that must reproduce it."""

    def read(name):
        known, model = pd.read_csv(shared / "reference" / f"resnet18_{name}.csv"), {"source": RESNET}
        if request.param == "torch":
            known["layer"], model = known["layer"].map(torch_name), torch_resnet18(shared, tmp_path)
        return known, model | {"layers": list(known["layer"].unique())}

    imported = forbid("tensorflow", "keras") if request.param == "torch" else tmp_path / "none"
    yield read
    assert not imported.exists()


def test_the_known_answers_are_reproduced(shared, reference, tmp_path):
    (known, model), photos = reference("known_answers"), shared / "photos"
    study = {
        "name": "known",
        "models": {kind: model | {"gradient": kind} for kind in known["gradient"].unique()},
        "classes": {"zebra": {"path": str(photos / "zebra"), "label": 340}},
        "concepts": {name: {"path": str(photos / name), "count": 50} for name in known["concept"].unique()},
        "negatives": {"folders": [{"path": str(photos / "random"), "count": 50}]},
        "cavs": {"methods": list(known["method"].unique()), "seeds": 1, "test_fraction": 0},
        "reliance": False,
    }
    project = Project(tmp_path, study)
    project.command_line(project.target("tables/scores.csv"))
    ours = project.table("scores").rename(columns={"model": "gradient"})
    both = known.merge(ours, on=["class", "concept", "layer", "method", "gradient"], suffixes=("_known", ""))
    assert len(both) == len(known) == len(ours) == 54
    photos_apart = (both["score"] * 150).round() - (both["score_known"] * 150).round()
    relative = both["mean_sensitivity"] / both["mean_sensitivity_known"] - 1
    print(f"at most {photos_apart.abs().max():.0f} images and {relative.abs().max():.4%} apart")
    assert photos_apart.abs().max() <= 1
    assert relative.abs().max() <= 0.01


def zebra_reliance(shared, folder, model, zebras, concepts, negatives):
    def first(name, count):
        return {"path": str(shared / "photos" / name), "count": count}

    study = {
        "name": "reliance",
        "models": {"net": model},
        "classes": {"zebra": first("zebra", zebras) | {"label": 340}},
    }
    study |= {"concepts": {name: first(name, 50) for name in concepts}}
    project = Project(folder, study | {"negatives": {"pool": first("random", negatives), "sets": negatives // 50}})
    project.command_line(project.target("tables/ranking.csv"))
    return project.table("reliance"), project.table("ranking").set_index("concept")


@pytest.fixture(scope="module")
def plain_erasure(shared):
    """By the reference's own network, detector and erasure of the excess, at the middle layer."""
    code = (REPOSITORY / "tests/support/peer_erasure.py").read_text(encoding="utf-8")
    keys = {"cwd": shared / "peer", "capture_output": True, "check": True}
    return pd.read_csv(io.BytesIO(subprocess.run([sys.executable, "-B", "-c", code], **keys).stdout))


def test_the_known_reliance_is_reproduced(shared, reference, plain_erasure, tmp_path):
    _, model = reference("reliance")
    ours, ranking = zebra_reliance(shared, tmp_path, model, 50, plain_erasure["concept"], 500)
    both = plain_erasure.merge(ours[ours["layer"] == model["layers"][0]], on="concept", suffixes=("_known", ""))
    assert len(both) == 4
    print(f"at most {(both['reliance'] - both['reliance_known']).abs().max():.4f} apart")
    assert list(both["reliance"]) == pytest.approx(list(both["reliance_known"]), rel=0.02, abs=0.02)
    assert list(both["right_after"]) == pytest.approx(list(both["right_after_known"]), abs=1)
    assert ranking.loc[["striped", "street", "dotted"], "finding"].tolist() == ["relies", *["does not rely"] * 2]


@pytest.mark.slow
def test_the_small_study_scores_alike_in_both_frameworks(shared, tmp_path):
    text = (shared / "studies" / "small.yaml").read_text().replace("../photos", str(shared / "photos"))
    study = yaml.safe_load(text) | {"cavs": {"methods": ["mean", "svm"], "seeds": 2}}
    own = study["models"]["resnet18"]
    study["models"]["torch"] = own | torch_resnet18(shared, tmp_path) | {"layers": [*map(torch_name, own["layers"])]}
    (project := Project(tmp_path, study)).command_line()
    scores, reliance = (
        project.table(table).groupby("model")[column].agg(list).map(np.array)
        for table, column in (("scores", "score"), ("reliance", "reliance"))
    )
    photos_apart, apart = (abs(each["torch"] - each["resnet18"]).max() for each in (scores * 150, reliance))
    print(f"{len(scores['torch'])} scores at most {photos_apart:.0f} images apart, and reliance {apart:.4f}")
    assert (len(scores["torch"]), round(photos_apart) <= 1, apart < 0.02) == (360, True, True)


@pytest.mark.slow
def test_a_transformer_relies_on_stripes_far_more_than_on_streets_or_dots(shared, tmp_path):
    model = {"source": "hf://google/vit-base-patch16-224", "layers": ["transformer_block_9"]}
    _, ranking = zebra_reliance(shared, tmp_path, model, 16, ["striped", "street", "dotted"], 100)
    print(ranking.to_string())
    assert list(ranking["finding"]) == ["relies", "does not rely", "does not rely"]
    assert ranking.loc["striped", "reliance"] > 10 * ranking["reliance"].drop("striped").abs().max()


@pytest.mark.slow
def test_the_zebra_study_runs_on_archives_laid_out_like_the_public_ones(shared, tmp_path):
    study = yaml.safe_load((REPOSITORY / "studies" / "zebra.yaml").read_text())
    study["negatives"]["sets"], study["classes"]["zebra"]["sample"] = 2, 50  # for time
    sets = study["classes"] | study["concepts"] | {"random": study["negatives"]["pool"]}
    for name, spec in sets.items():
        files = sorted((shared / "photos" / name).iterdir())[: 200 if name != "zebra" else 50]
        for number, file in enumerate(files):
            folder = tmp_path / Path(spec["archive"]).name / spec["folder"] / (str(number // 10) * (name == "random"))
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, folder / file.name)
    forms = {"horse2zebra.zip": "zip", "dtd-r1.0.1.tar.gz": "gztar", "imagenetv2-matched-frequency.tar.gz": "tar"}
    (served := tmp_path / "served").mkdir()
    for name, form in forms.items():
        Path(shutil.make_archive(tmp_path / "made", form, tmp_path / name)).rename(served / name)
    project = Project(tmp_path, study)
    with serving(served) as (address, requests):
        for spec in sets.values():
            name = Path(spec["archive"]).name
            spec |= {"archive": f"{address}/{name}", "sha256": digest_of_file(served / name)}
        project.command_line()
    assert len(requests) == 3
    assert project.table("classes")["correct"].item() > 46
    summary = project.table("summary").query("method == 'mean' and layer == 'stack2_block5_out'").set_index("concept")
    assert summary.loc["striped", "verdict"] == "raises"
    assert set(summary["alignment"].nlargest(2).index) == {"striped", "banded"}


def test_a_transformer_gets_its_pixel_scaling_and_class_names_from_its_repository(shared, tmp_path):
    few = {name: {"path": str(shared / "photos" / name), "count": 6} for name in ("lion", "striped", "random")}
    study = {
        "name": "vit",
        "models": {"vit": "hf://google/vit-base-patch16-224"},
        "classes": {"lion": few["lion"]},
        "concepts": {"striped": few["striped"]},
        "negatives": {"folders": [few["random"]]},
    }
    project = Project(tmp_path, study)
    project.command_line()
    assert project.table("classes").loc[0, ["label", "correct"]].tolist() == [291, 5]  # the other one is a diagram
    assert project.table("summary")["layer"].str.contains("block").tolist() == [True] * 3
    assert "pixels × (0.007843, 0.007843, 0.007843) + (-1, -1, -1)" in (project.report / "index.html").read_text()
