"""`repair` from Python, on networks whose use of a mark is set by hand. The frameworks alone judge its results."""

from collections import OrderedDict

import numpy as np
import pytest
from PIL import Image

import robust_tcav
from frameworks import FRAMEWORKS
from marks import PHOTOS, SEA, SKY, TRAIN, mark_module, mark_network, marked, noise, plain_log_odds
from robust_tcav import StudyError
from robust_tcav.repairing.tuning import Tuning

KEYS = {"pixels": (0, 1), "labels": ["sky", "sea"], "size": 16}
CONCEPTS = {
    "stamp": {"stamp": Image.new("RGBA", (40, 40), "lime"), "size": 0.25, "count": 30},
    "pairs": {"with": PHOTOS["marked"], "without": PHOTOS["plain"]},
    "folder": PHOTOS["marked"],
}
CLASSES = {name: PHOTOS[name] for name in ("sky", "sea")}
SKIES, SEAS = noise(50, 20, SKY), noise(50, 21, SEA)


def shortcut(framework, on_mark=32):
    return {"keras": mark_network, "torch": mark_module}[framework](on_mark)


def repaired(model, concept="stamp", train=TRAIN, **keys):
    keys = KEYS | {"classes": CLASSES, "layers": "colours"} | keys
    return robust_tcav.repair(model, train, {"mark": CONCEPTS[concept]}, PHOTOS["random"], **keys)


def measure(result, name):
    [row] = result.table[result.table["measure"] == name].to_dict("records")
    return row


def worst_group(model):
    """On photos that no repair has seen."""
    skies, seas = (np.array([plain_log_odds(model, each) for each in (own, marked(own, 9))]) for own in (SKIES, SEAS))
    return min(*(skies < 0).mean(axis=1), *(seas > 0).mean(axis=1))


@pytest.mark.parametrize(
    ("framework", "concept", "method"),
    [
        *(("torch", concept, "constrain") for concept in CONCEPTS),
        ("keras", "folder", "constrain"),
        ("keras", "stamp", "erase"),
        ("torch", "pairs", "erase"),
    ],
)
def test_a_repair_takes_the_mark_out_and_leaves_the_original_alone(framework, concept, method):
    before = plain_log_odds(model := shortcut(framework), marked(SKIES))
    result = repaired(model, concept, method=method, layers=["colours", "pooled"])
    assert (worst_group(model), worst_group(result.model)) == (0, 1)
    assert np.array_equal(plain_log_odds(model, marked(SKIES)), before)
    removed = result.table.query("measure == 'removed reliance'")
    assert (set(removed["finding_before"]) & {"relies"}, set(removed["finding_after"])) == (
        {"relies"},
        {"does not rely"},
    )
    info = robust_tcav.Model(result.model, **KEYS).info
    assert info.repaired_layers == ["colours"]
    assert any("erased" in layer.name for layer in info.layers) == (method == "erase")


def test_the_weights_load_into_the_users_own_module_and_do_as_the_test_set_says(tmp_path):
    import torch

    unusual = {"sky": marked(SKIES), "sea": np.concatenate([SEAS, TRAIN["sea"][:2]])}
    result = repaired(shortcut("torch"), test=unusual, head="softmax")
    result.save(tmp_path / "fixed.pt")
    (module := shortcut("torch")).load_state_dict(torch.load(tmp_path / "fixed.pt"))
    right = np.mean([plain_log_odds(module, unusual["sky"]) < 0, plain_log_odds(module, SEAS) > 0])
    row = measure(result, "mean test accuracy")
    assert (row["before"], row["after"], row["photos"]) == (0.5, right, 100)
    assert right == 1 and result.passed
    assert len(result.warnings) == 1  # of the two training images


def test_a_group_without_images_makes_the_worst_one_unknown():
    result = repaired(shortcut("torch"), "pairs")
    groups = result.table.query("measure == 'group accuracy'").set_index(["class", "shows"])["after"]
    assert list(groups.index[groups.isna()]) == [("sky", "with")]
    assert np.isnan(measure(result, "worst group")["after"])
    assert measure(result, "pair answers")["photos"] == 12  # the held-out two fifths


def test_a_discovered_component_can_be_taken_out():
    model, seas = shortcut("keras"), np.concatenate([marked(noise(40, 30, SEA)), noise(20, 31, SEA)])
    mark = robust_tcav.discover(model, {"sea": seas}, PHOTOS["random"], layers="colours", **KEYS).concept("sea", 1)
    train = TRAIN | {"sea": np.concatenate([seas, TRAIN["sea"]])}
    result = robust_tcav.repair(model, train, {"mark": mark}, PHOTOS["random"], layers="colours", **KEYS)
    assert worst_group(result.model) == 1


def test_a_sigmoid_that_the_mark_turns_on_counts_as_a_mistake():
    model = mark_module(32)
    model.last.weight.data[0, 1], model.last.bias.data[0] = -20, 10  # sky's own sigmoid ignores the mark
    worst = measure(repaired(model, head="sigmoid"), "worst group")
    assert (worst["before"], worst["after"]) == (0, 1)


def with_third_output(bias):
    """A sigmoid for green, which the mark turns on."""
    import torch

    model = mark_module(32)
    model.last.weight.data = torch.cat([model.last.weight.data, torch.tensor([[80.0, 0, 0, 0]])])
    model.last.bias.data = torch.tensor([10, -10.0, bias])
    model.last.weight.data[0, 1] = -20
    return model


def test_a_sigmoid_that_train_lacks_keeps_its_answers_or_is_refused():
    import torch

    keys = {"head": "sigmoid", "labels": ["sky", "sea", "green"]}
    result = repaired(with_third_output(-5), **keys)
    images = torch.tensor(np.concatenate([PHOTOS["sea"], PHOTOS["sky"]]) / 255).float().movedim(3, 1)
    assert (result.model(images)[:, 2] > 0).tolist() == [True] * 30 + [False] * 30
    assert measure(result, "other answers kept")["after"] == 1
    with pytest.raises(StudyError, match="train lacks green"):
        repaired(with_third_output(-50), **keys)


def test_a_concept_that_no_layer_finds_gets_no_reliance():
    rows = repaired(shortcut("torch"), keep={"noise": noise(30, 40)}).table.query("measure == 'expected reliance'")
    assert list(rows["after"].isna()) == [True, True]


def test_both_frameworks_tune_alike():
    first, second = (plain_log_odds(repaired(shortcut(name)).model, marked(SKIES)) for name in FRAMEWORKS)
    assert first == pytest.approx(second, abs=1e-2)
    assert np.all(first < plain_log_odds(mark_network(32), marked(SKIES)) - 1)


def test_a_fair_model_is_kept_as_it_is(tmp_path):
    result = repaired(model := shortcut("torch", on_mark=0))
    assert result.model is model and not result.is_repaired
    with pytest.raises(StudyError, match="nothing to save"):
        result.save(tmp_path / "fixed.pt2")


def test_a_repair_that_takes_the_class_away_is_not_handed_back():
    pairs = {"with": noise(30, 5, (-20, 0, 20)), "without": noise(30, 5, (20, 0, -20))}
    train, classes = TRAIN | {"sea": noise(60, 6, SEA)}, {"sky": SKIES, "sea": SEAS}
    keys = KEYS | {"classes": classes, "layers": "colours", "rank": 3, "method": "erase"}
    result = robust_tcav.repair(shortcut("torch", 0), train, {"blue": pairs}, PHOTOS["random"], **keys)
    assert measure(result, "mean accuracy")["change_high"] < 0
    assert not result.is_repaired


def test_reliance_at_the_repaired_layer_is_never_offered_as_proof(tmp_path):
    result = repaired(shortcut("keras"), "folder")
    assert measure(result, "release check")["finding_after"] == "INCONCLUSIVE"

    result.save(file := tmp_path / "fixed.keras")
    keys = {"layers": "colours", "sets": 3, "sizes": 20, "seeds": 2, "rejects": {"sea": "mark"}}
    results = robust_tcav.score(file, {"sea": PHOTOS["sea"]}, {"mark": PHOTOS["marked"]}, PHOTOS["random"], **keys)
    assert (results.passed, results.ranking["obstacle"].item()) == (False, "repaired layer")


def test_the_original_file_is_never_written_over(tmp_path):
    shortcut("keras").save(file := tmp_path / "model.keras")
    with pytest.raises(StudyError, match="is the original model"):
        repaired(file).save(file)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_saved_repair_needs_no_keys_and_can_be_repaired_again(framework, tmp_path):
    first = repaired(shortcut(framework))
    first.save(file := tmp_path / {"keras": "fixed.keras", "torch": "fixed.pt2"}[framework])
    second = robust_tcav.repair(file, TRAIN, {"mark": CONCEPTS["stamp"]}, PHOTOS["random"], layers="colours")
    assert measure(second, "mean accuracy")["before"] == 1 == worst_group(second.model)
    assert not second.is_repaired
    with pytest.raises(StudyError, match="Give a name that ends in that"):
        first.save(tmp_path / "fixed.onnx")


def keras_with(middle):
    import keras

    layers = mark_network(32).layers
    return keras.Sequential([keras.Input((16, 16, 3)), layers[0], middle(keras), *layers[1:]])


def subclassed():
    import keras

    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.colours, self.pooled, self.last = mark_network(32).layers

        def call(self, images):
            return self.last(self.pooled(self.colours(images)))

    return Own()


def branching():
    from torch import nn

    class Branching(nn.Sequential):
        def forward(self, images):
            return super().forward(images if images.max() < 2 else images / 255)

    return Branching(OrderedDict(mark_module(32).named_children()))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (subclassed, "Own is a subclass of keras.Model"),
        (lambda: keras_with(lambda keras: keras.layers.Lambda(lambda x: x * 1)), "Lambda"),
        (lambda: keras_with(lambda keras: type("Same", (keras.layers.Identity,), {})()), "it uses Same"),
        (branching, "data-dependent"),
    ],
)
def test_a_model_that_cannot_be_rebuilt_is_refused_before_any_training(build, cause, monkeypatch):
    monkeypatch.delattr(Tuning, "run")
    with pytest.raises(StudyError, match=f"cannot be rebuilt.*{cause}"):
        repaired(build())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"train": {"sea": TRAIN["sea"]}}, "at least two labels"),
        ({"train": TRAIN | {"sky": TRAIN["sky"][:5]}}, "train.sky: it has 5 images"),
        ({"train": {"sea": TRAIN["sea"], "skye": TRAIN["sky"]}}, "Did you mean 'sky'"),
        ({"test": {"sea": TRAIN["sea"]}}, "test.sea: the repair trains on all"),
        ({"rank": 4}, "colours has only 4 channels"),
        ({"method": "forget"}, "The choices are: constrain, erase"),
        ({"keep": {"mark": PHOTOS["plain"]}}, "under both concepts and keep"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(StudyError, match=message):
        repaired(shortcut("torch"), **keys)
