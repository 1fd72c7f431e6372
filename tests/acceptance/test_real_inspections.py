"""What striped is, and what it does to a pretrained ResNet."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from projects import Project, read_photos

pytestmark = pytest.mark.acceptance

SOURCE = "hf://timm/resnet18.a1_in1k"
BLOCK, BYPASSED = "stack1_block1_out", "stack2_block1_1_relu"


@pytest.fixture(scope="module")
def project(shared, tmp_path_factory):
    folder, photos = tmp_path_factory.mktemp("inspections"), shared / "photos"
    (folder / "halves").mkdir()
    # The concept is made of the first 50, so it has not seen these.
    stripes, seas = (read_photos(sorted((photos / name).iterdir())[50:60]) for name in ("striped", "sea"))
    for number, (striped, sea) in enumerate(zip(stripes, seas, strict=True)):
        halves = [striped[:, :112], sea[:, 112:]][:: -1 if number % 2 else 1]
        Image.fromarray(np.hstack(halves)).save(folder / "halves" / f"{'right' if number % 2 else 'left'}-{number}.png")
    study = {
        "name": "inspections",
        "models": {"resnet18": {"source": SOURCE, "layers": [BLOCK, BYPASSED]}},
        "classes": {"zebra": {"path": str(photos / "zebra"), "count": 8}},
        "concepts": {name: {"path": str(photos / name), "count": 50} for name in ("striped", "dotted")},
        "negatives": {"pool": str(photos / "random"), "sets": 2},
        "experiments": {
            "perturb": {"photos": {"path": str(photos / "horse"), "count": 8}, "concepts": "striped", "alphas": 1},
            "dream": {"layers": BLOCK, "count": 0},
            "maps": {"photos": "halves", "concepts": "striped"},
        },
    }
    project = Project(folder, study)
    project.command_line(*(project.target(f"tables/{name}.csv") for name in study["experiments"]))
    return project


def test_no_push_reproduces_the_models_own_output(project, shared):
    import keras_hub

    rows = project.table("perturb").query("alpha == 0")
    files = sorted(set(rows["file"]))
    model = keras_hub.models.ImageClassifier.from_preset(SOURCE, activation="softmax")
    own = model.predict(read_photos([shared / "photos" / "horse" / file for file in files]), verbose=0)[:, 340]
    assert len(rows) == 8 * 2 * 2
    assert list(rows["probability"]) == pytest.approx([own[files.index(file)] for file in rows["file"]], rel=1e-3)


@pytest.mark.parametrize("layer", [BLOCK, BYPASSED])
def test_the_slope_of_a_small_push_is_the_sensitivity(project, layer):
    rows = project.table("perturb_limit").query("alpha == 0.001 and layer == @layer")
    assert len(rows) == 8
    assert list(rows["slope"]) == pytest.approx(list(rows["sensitivity"]), abs=0.05 * rows["sensitivity"].abs().max())


def test_striped_turns_horses_into_zebras_and_a_random_cav_does_not(project):
    shares = project.table("perturb_summary").query("layer == @BLOCK").set_index(["concept", "alpha"])["share"]
    assert (shares["striped", 0], shares["random 1", 1]) == (0, 0)
    assert shares["striped", 1] > 0.8


def coherence(pixels):
    """By the structure tensor: 1 where the edges around each point all run one way, and 0 where they run all ways."""
    down, across = np.gradient(gaussian_filter(pixels.mean(axis=2), 1))
    yy, xx, xy = (gaussian_filter(product, 8) for product in (down**2, across**2, down * across))
    return np.mean(np.hypot(xx - yy, 2 * xy) / (xx + yy))


def test_a_striped_dream_raises_its_objective_and_is_striped(project):
    dreams = project.table("dream").fillna({"concept": "plain"}).set_index("concept")
    assert dreams.loc["striped", "objective_before"] < 0.5 < 1 < dreams.loc["striped", "objective"]
    found = {name: coherence(read_photos([project.report / file])[0]) for name, file in dreams["picture"].items()}
    assert found["striped"] > 0.5 > max(found["dotted"], found["plain"])


@pytest.mark.parametrize("layer", [BLOCK, BYPASSED])
def test_the_striped_map_is_hotter_on_the_stripes_than_on_the_sea(project, layer):
    hotter = {}
    for row in project.table("maps").query("layer == @layer").itertuples():
        left, right = np.hsplit(np.load(project.report / row.picture), 2)
        hotter[row.file] = "left" if left.mean() > right.mean() else "right"
    assert len(hotter) == 10
    assert hotter == {file: file.split("-")[0] for file in hotter}
