"""Models as people have them. Each score is checked against the framework's own gradients."""

import json
from collections import OrderedDict

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import torch
from torch import nn

import robust_tcav
from direct_scores import ONE_RUN, assert_scores, random_sets, with_keras, with_torch
from frameworks import FRAMEWORKS
from robust_tcav import StudyError

PICTURE = (8, 8, 3)


@pytest.fixture(autouse=True)
def seeded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (keras.utils.set_random_seed, tf_keras.utils.set_random_seed, torch.manual_seed):
        seed(0)


def scored(model, sets, label=1, **keys):
    return robust_tcav.score(model, {label: sets["class"]}, {"c": sets["concept"]}, [sets["others"]], **ONE_RUN, **keys)


def check_pictures(model, direct, shape=PICTURE, label=1, **keys):
    sets = random_sets(shape, "u1")
    results = scored(model, sets, label, pixels=(0, 1), **keys)
    return results, assert_scores(
        results.summary.iloc[0], direct, {name: own / np.float32(255) for name, own in sets.items()}
    )


def own_class(outputs):
    return sum(outputs[:, 1])


def keras_features(x, library=keras, name="middle", **keys):
    layers, rank = library.layers, len(x.shape) - 2
    if not rank:
        return layers.Dense(5, "tanh")(layers.Dense(6, "tanh", name=name)(x))
    convolution = getattr(layers, f"Conv{rank}D")
    x = convolution(5, 3, activation="tanh", **keys)(convolution(4, 3, activation="tanh", name=name, **keys)(x))
    return getattr(layers, f"GlobalAveragePooling{rank}D")(**keys)(x)


def keras_classifier(shape=PICTURE, library=keras, first=lambda x: x, **keys):
    image = library.Input(shape)
    return library.Model(image, library.layers.Dense(3, "softmax")(keras_features(first(image), library, **keys)))


class TorchClassifier(nn.Module):
    def __init__(self, shape=PICTURE, units=3, further=0):
        super().__init__()
        rank, channels = len(shape) - 1, shape[-1]
        layer = (lambda *sizes: getattr(nn, f"Conv{rank}d")(*sizes, 3)) if rank else nn.Linear
        self.middle, self.later = nn.Sequential(layer(channels, 4), nn.Tanh()), layer(4, 5)
        self.mixed, self.last = nn.Linear(5 + further, 6), nn.Linear(6, units)

    def features(self, x):
        return self.later(self.middle(x)).tanh().reshape(len(x), 5, -1).mean(2)

    def forward(self, x):
        return self.last(self.mixed(self.features(x)).tanh()).softmax(1)


@pytest.mark.parametrize("form", ["folder", "folder/saved_model.pb", "architecture.json", "keras 3.json"])
def test_a_saved_model_or_an_architecture_with_its_weights(form):
    model, keys = keras_classifier(library=keras if "3" in form else tf_keras), {}
    if form.startswith("folder"):
        model.save("folder")
    else:
        with open(form, "w") as file:  # noqa: PTH123
            file.write(model.to_json())
        with pytest.raises(StudyError, match="an architecture alone"):
            robust_tcav.Model(form)
        model.save_weights(weights := "model.weights.h5" if "3" in form else "weights.h5")
        with pytest.raises(StudyError, match=r"weights alone.*\.json file"):
            robust_tcav.Model(weights)
        keys = {"weights": weights}
    check_pictures(form, with_keras(model, own_class), reliance=False, **keys)


def test_a_layer_of_keras_applications_needs_no_trust():
    from tf_keras.src.applications.convnext import LayerScale

    model = keras_classifier(library=tf_keras, first=LayerScale(0.5, 3, name="scale"))
    model.save("model.h5")
    check_pictures("model.h5", with_keras(model, own_class), reliance=False)


@pytest.mark.parametrize(("library", "file"), [(tf_keras, "m.h5"), (tf_keras, "folder"), (keras, "m.keras")])
def test_a_lambda_that_uses_tensorflow_runs_once_it_is_trusted(library, file):
    resize = eval("lambda batch: tf.image.resize(batch, (6, 6))", {"tf": tf, "__name__": "a_lost_script"})
    (model := keras_classifier(library=library, first=library.layers.Lambda(resize))).save(file)
    with pytest.raises(StudyError, match="holds code"):
        robust_tcav.Model(file)
    check_pictures(file, with_keras(model, own_class), trusted=True, reliance=False)


@pytest.mark.parametrize(
    ("units", "ending", "head"), [(3, "softmax", "softmax"), (3, "sigmoid", "sigmoids"), (1, "sigmoid", "binary")]
)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_ensemble_is_scored_by_its_averaged_probability(framework, units, ending, head):
    class Ensemble(TorchClassifier):
        def forward(self, x):
            logits = (self.last(self.mixed(self.features(x)).tanh()), 3 * x.mean((2, 3))[:, :units])
            return torch.stack([each.softmax(1) if ending == "softmax" else each.sigmoid() for each in logits]).mean(0)

    image = keras.Input(PICTURE)
    members = [keras.layers.Dense(units, ending)(keras_features(image, name=name)) for name in ("middle", "other")]
    model = keras.Model(image, keras.layers.Average()(members)) if framework == "keras" else Ensemble(units=units)
    direct = (with_keras if framework == "keras" else with_torch)(model, lambda outputs: sum(outputs[:, units // 2]))
    results, _ = check_pictures(model, direct)
    assert results.model().info.head == head
    photos, cav = random_sets(PICTURE, "u1")["class"], results.cav("c")
    gradients = direct(photos / np.float32(255))[1]
    gradients = gradients if framework == "keras" else np.moveaxis(gradients, 1, -1)
    found = cav.apply(results.model(), photos, 1)["sensitivity"]
    np.testing.assert_allclose(found, gradients.reshape(12, -1) @ cav.vector, rtol=2e-3, atol=1e-7)


@pytest.mark.parametrize("ending", ["softmax", None])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_segmentation_is_scored_on_the_pixels_that_it_gives_the_class(framework, ending):
    sets = random_sets(PICTURE, "u1")
    sets["class"][:3] = [[[[0]]], [[[1]]], [[[2]]]]  # too dark for the class, which is bright and red
    first, last = np.float32([[2, 0, 1], [0, 2, 1], [-1, 0, 1]]), np.float32([[0, 3, 0], [0, 0, 1], [0, 1, 0]])
    bias = np.float32([2, 0, 0])

    def mean_logits(logits, library):
        mask = np.float32(np.asarray(logits.detach() if library is torch else logits).argmax(-1) == 1)
        weights = mask / np.maximum(1, mask.sum((1, 2), keepdims=True))
        return (tf.reduce_sum if library is tf else torch.sum)(
            logits[..., 1] * (weights if library is tf else torch.tensor(weights))
        )

    if framework == "keras":
        middle = keras.layers.Conv2D(3, 1, activation="tanh", name="middle")(image := keras.Input(PICTURE))
        logits = keras.Model(image, keras.layers.Conv2D(3, 1)(middle))
        logits.set_weights([first[None, None], 0 * bias, last[None, None], bias])
        model = keras.Model(image, keras.layers.Activation(ending)(logits.output))
        direct = with_keras(logits, lambda outputs: mean_logits(outputs, tf))
    else:
        logits = nn.Sequential()
        logits.middle, logits.last = nn.Sequential(nn.Conv2d(3, 3, 1, bias=False), nn.Tanh()), nn.Conv2d(3, 3, 1)
        for own, values in zip(logits.parameters(), (first.T, last.T, bias), strict=True):
            own.data = torch.tensor(values).reshape(own.shape).contiguous()
        model = nn.Sequential()
        model.middle, model.last, model.ending = logits.middle, logits.last, nn.Softmax(1) if ending else nn.Identity()
        direct = with_torch(logits, lambda outputs: mean_logits(outputs.movedim(1, -1), torch))
    results = scored(model, sets, pixels=(0, 1))
    kept = assert_scores(results.summary.iloc[0], direct, {name: own / np.float32(255) for name, own in sets.items()})
    assert (kept, *results.tables["classes"].loc[0, ["photos", "without_pixels"]]) == (9, 9, 3)
    assert "no pixel of their class are left out: 3 of" in " ".join(repr(results).split())
    assert results.tables["reliance"].loc[0, "reliance"] > 0
    with pytest.raises(StudyError, match="no pixel of this class"):
        scored(model, sets | {"class": sets["class"][:3]}, pixels=(0, 1))


@pytest.mark.parametrize("age", [2, "age"])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_an_age_beside_the_image_is_one_for_all_or_each_photos_own(framework, age):
    class WithAge(TorchClassifier):
        def forward(self, x, age):
            return self.last(self.mixed(torch.cat([self.features(x), age], 1)).tanh()).softmax(1)

    image, years = keras.Input(PICTURE, name="photo"), keras.Input((1,), name="age")
    mixed = keras.layers.Dense(6, "tanh")(keras.layers.Concatenate()([keras_features(image), years]))
    model = (
        keras.Model([image, years], keras.layers.Dense(3, "softmax")(mixed))
        if framework == "keras"
        else WithAge(further=1)
    )
    sets, ages = random_sets(PICTURE, "u1"), np.float32(np.linspace(-3, 3, 12) if age == "age" else [age] * 12)
    with pytest.raises(StudyError, match=r"as in inputs: \{age: 50\}"):
        scored(model, sets, pixels=(0, 1))
    given = {
        name: [(each, {"age": own}) for each, own in zip(photos, ages.tolist(), strict=True)]
        for name, photos in sets.items()
    }
    results = scored(model, given if age == "age" else sets, pixels=(0, 1), inputs={"age": age})
    direct = (with_keras if framework == "keras" else with_torch)(model, own_class)
    assert_scores(
        results.summary.iloc[0], direct, {name: [own / np.float32(255), ages[:, None]] for name, own in sets.items()}
    )
    if age == "age":
        with pytest.raises(StudyError, match="no value for the model's input 'age'"):
            scored(model, sets, pixels=(0, 1), inputs={"age": age})


@pytest.mark.parametrize("shape", [(8, 8, 5), (6, 7, 8, 1), (20, 2), (7,)])
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_channels_volumes_series_and_vectors_go_to_the_model_as_they_are(framework, shape):
    model = keras_classifier(shape) if framework == "keras" else TorchClassifier(shape)
    sets = {name: 4 * own - 2 for name, own in random_sets(shape).items()}
    results = scored(model, sets, **({"size": shape[:-1] or shape} if framework == "torch" else {}))
    assert_scores(results.summary.iloc[0], (with_keras if framework == "keras" else with_torch)(model, own_class), sets)
    assert np.isfinite(results.ranking["reliance"]).all()
    assert len(results.cav("c").apply(results.model(), sets["class"][0])) == 1


@pytest.mark.parametrize("is_permuted", [False, True])
def test_a_keras_model_with_its_channels_first_gives_what_its_twin_gives(is_permuted):
    twin, shape = keras_classifier((8, 9, 3)), (3, 8, 9)
    keys = {"first": keras.layers.Permute((2, 3, 1))} if is_permuted else {"data_format": "channels_first"}
    (model := keras_classifier(shape, **keys)).set_weights(twin.get_weights())
    ours, theirs = (check_pictures(each, with_keras(twin, own_class), (8, 9, 3))[0] for each in (model, twin))
    assert ours.cav("c").shape == (6, 7, 4)
    np.testing.assert_allclose(ours.ranking["reliance"], theirs.ranking["reliance"], rtol=1e-3)


def test_labels_may_be_a_file_or_a_mapping():
    with open("classes.json", "w") as file:  # noqa: PTH123
        json.dump(indices := {"zebra": 1, "lion": 0, "sorrel": 2}, file)
    for labels in ("classes.json", indices):
        assert robust_tcav.Model(keras_classifier(), labels=labels).labels == ["lion", "zebra", "sorrel"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_mask_without_an_axis_for_classes_gives_what_its_twin_gives(framework):
    if framework == "keras":
        parts = [
            keras.layers.Conv2D(3, 1, activation="tanh", name="middle"),
            keras.layers.Conv2D(1, 1, activation="sigmoid"),
        ]
        twin = keras.Sequential([keras.Input(PICTURE), *parts])
        model = keras.Sequential([keras.Input(PICTURE), *parts, keras.layers.Reshape(PICTURE[:2])])
        parts[1].bias.assign([2])
    else:
        parts = {"middle": nn.Conv2d(3, 3, 1), "last": nn.Conv2d(3, 1, 1), "ending": nn.Sigmoid()}
        twin, model = (nn.Sequential(OrderedDict(parts | more)) for more in ({}, {"flat": nn.Flatten(1, 2)}))
        parts["last"].bias.data += 2
    ours, theirs = (scored(each, random_sets(PICTURE, "u1"), pixels=(0, 1)) for each in (model, twin))
    assert ours.model().info.head == "segmentation"
    np.testing.assert_allclose(ours.summary["alignment"], theirs.summary["alignment"], atol=1e-6)


def test_neither_a_mixer_nor_a_wide_embedding_has_its_channels_first():
    layers = keras.layers
    embedded = layers.Conv2D(4, 1)(layers.Dense(8)(image := keras.Input((8, 8, 3))))
    tokens = layers.Reshape((64, 4))(embedded)
    mixed = layers.Permute((2, 1))(layers.Dense(64)(layers.Permute((2, 1))(tokens)))
    model = keras.Model(image, layers.Dense(3)(layers.Flatten()(layers.Add(name="middle")([tokens, mixed]))))
    info = robust_tcav.Model(model, pixels=(0, 1)).info
    assert (info.input_shape, info.shape_of("middle")) == ([8, 8, 3], (64, 4))
