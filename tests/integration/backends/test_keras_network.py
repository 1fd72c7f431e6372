from itertools import product

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers
from scipy.special import log_softmax, softmax

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import gradient_factors, target_of
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError

OUTPUTS = {"logit": lambda z: z, "probability": lambda z: softmax(z, 1), "log_probability": lambda z: log_softmax(z, 1)}
SHAPE = (6, 6, 3)
LAYERS = {"stem": (6, 6, 4), "bypassed": (6, 6, 4), "dropout": (6, 6, 4), "inside": (6, 6, 4), "pooled": (4,)}


def network_of(model):
    return LoadedModel(NetworkSpec(pixels=(0, 1)), "identity", model)


def no_labels(count):
    return np.zeros((count, 0), np.int32)


class Encoder(layers.Layer):
    """Hides a layer from the functional graph, as a ViT's encoder does."""

    def __init__(self, inside):
        super().__init__(name="encoder")
        self.inside = inside

    def call(self, x):
        return keras.ops.tanh(self.inside(x))


class Residual:
    """A nested network with a skip connection, and its float64 twin, in which any layer's output can be nudged."""

    def __init__(self, head):
        keras.utils.set_random_seed(0)
        self.parts, self.twin = self._parts("float32"), self._parts("float64")
        stem, bypassed, inside, dense = self.parts
        image = keras.Input(SHAPE)
        x = stem(image)
        dropped = layers.Dropout(0.5, name="dropout")(x)  # off, so it returns its very input
        backbone = keras.Model(image, Encoder(inside)(x + bypassed(dropped)), name="backbone")
        image = keras.Input(SHAPE)
        dense.activation = keras.activations.get("softmax" if head == "inside dense" else "linear")
        output = dense(layers.GlobalAveragePooling2D(name="pooled")(backbone(image)))
        self.network = network_of(keras.Model(image, layers.Softmax()(output) if head == "own layer" else output))
        self.logits(np.zeros((1, *SHAPE)))
        for part, twin in zip(self.parts, self.twin, strict=True):
            twin.set_weights(part.get_weights())

    @staticmethod
    def _parts(dtype):
        names = ("stem", "bypassed", "inside")
        convolutions = [layers.Conv2D(4, 3, padding="same", activation="tanh", name=n, dtype=dtype) for n in names]
        return [*convolutions, layers.Dense(3, dtype=dtype)]

    def logits(self, x, **nudges):
        stem, bypassed, inside, dense = self.twin
        x = np.array(stem(x)) + nudges.get("stem", 0)
        x = x + np.array(bypassed(x + nudges.get("dropout", 0))) + nudges.get("bypassed", 0)
        x = np.tanh(np.array(inside(x)) + nudges.get("inside", 0))
        return np.array(dense(x.mean(axis=(1, 2)) + nudges.get("pooled", 0)))


@pytest.fixture(scope="module", params=["inside dense", "own layer", "none"])
def residual(request):
    return Residual(head=request.param)


@pytest.mark.parametrize("kind", OUTPUTS)
@settings(max_examples=5)
@given(seed=st.integers(0, 1000))
def test_gradients_agree_with_finite_differences(residual, kind, seed):
    rng, step = np.random.default_rng(seed), 1e-5
    x, labels = rng.random((4, *SHAPE), np.float32), rng.integers(3, size=(4, 2), dtype=np.int32)
    result = residual.network.run(x, list(LAYERS), labels, target_of(kind))
    np.testing.assert_allclose(result.logits, residual.logits(x), atol=1e-5)
    for layer, shape in LAYERS.items():
        direction = rng.normal(size=shape)
        ahead, behind = (OUTPUTS[kind](residual.logits(x, **{layer: way * step * direction})) for way in (1, -1))
        for photo, column in product(range(4), range(2)):
            label = labels[photo, column]
            factor = gradient_factors(result.logits.astype(float), label, kind, "softmax")[photo]
            slope = factor * np.sum(result.gradients[column][layer][photo] * direction)
            assert slope == pytest.approx((ahead - behind)[photo, label] / (2 * step), rel=1e-3, abs=1e-6)


def test_a_pass_without_labels_gives_the_same_activations(residual):
    x = np.random.default_rng(0).random((2, *SHAPE), np.float32)
    result = residual.network.run(x, ["stem"], no_labels(2), "logit")
    np.testing.assert_allclose(result.activations["stem"], residual.twin[0](x), atol=1e-5)
    assert (result.gradients, result.logits) == ([], None)


def test_suggested_layers_are_not_bypassed(residual):
    suggested = residual.network.info.choose_layers(None, "layers")
    assert suggested
    assert not {"bypassed", "dropout"} & set(suggested)


@pytest.mark.parametrize("lead", [12.0, 200.0])
def test_a_saturated_softmax_keeps_its_gradient(lead):
    model = keras.Sequential([keras.Input((1, 1, 3)), layers.Flatten(name="flat"), layers.Dense(3, "softmax")])
    model.set_weights([np.eye(3), np.zeros(3)])
    x = np.array([lead, 0, 0], np.float32).reshape(1, 1, 1, 3)
    result = network_of(model).run(x, ["flat"], np.zeros((1, 1), np.int32), "log_odds")
    gradient = result.gradients[0]["flat"][0] * gradient_factors(
        result.logits.astype(float), 0, "probability", "softmax"
    )
    other = np.exp(-lead) / (1 + 2 * np.exp(-lead))
    np.testing.assert_allclose(gradient, (1 - 2 * other) * other * np.array([2, -1, -1]), rtol=1e-6)


def test_a_repeated_name_goes_by_its_path():
    def block(name):
        return keras.Sequential([layers.Conv2D(2, 1, name="conv")], name=name)

    model = keras.Sequential([keras.Input(SHAPE), block("a"), block("b"), layers.Flatten(), layers.Dense(2)])
    info = network_of(model).info
    assert info.choose_layers(["b/conv", "a/conv"], "layers") == ["a/conv", "b/conv"]
    with pytest.raises(StudyError, match="Choose among a/conv and b/conv"):
        info.choose_layers(["conv"], "layers")


def test_layers_without_one_activation_before_the_logits_are_refused():
    twice, image = layers.Dense(3, name="twice"), keras.Input(SHAPE)
    output = layers.Dense(2, "softmax", name="head")(layers.Flatten()(twice(twice(image))))
    info = network_of(keras.Model(image, output)).info
    for layer, cause in {"twice": "runs more than once", "head": "between the input and the logits"}.items():
        with pytest.raises(StudyError, match=cause):
            info.choose_layers([layer], "layers")


def test_inception_v3_has_its_mixed_layers_preprocessing_and_class_names():
    network = LoadedModel(NetworkSpec(source="keras.applications.InceptionV3", weights="random"), "identity")
    mixed = [f"mixed{number}" for number in range(11)]
    assert network.info.choose_layers(mixed[::-1], "layers") == mixed
    assert set(network.info.choose_layers(None, "layers")) < set(mixed)
    assert network.info.find_label("zebra", network.info.class_names, "label") == 340
    pixels = np.random.default_rng(0).integers(256, size=(1, 299, 299, 3), dtype=np.uint8)
    inputs = network.preprocess(pixels)
    np.testing.assert_allclose(inputs, pixels / 127.5 - 1, atol=1e-6)
    result = network.run(inputs, mixed, np.array([[340]], np.int32), "log_odds")
    assert [result.activations[name][0].size for name in ("mixed0", "mixed4", "mixed10")] == [313600, 221952, 131072]
    assert all(np.any(gradient) for gradient in result.gradients[0].values())


def test_a_function_gives_the_model_and_the_preprocessing(tmp_path):
    (tmp_path / "own.py").write_text(
        "import keras\n"
        "def build():\n"
        "    return keras.Sequential([keras.Input((4, 6, 1)), keras.layers.Flatten(), keras.layers.Dense(2)])\n"
        "def halve(pixels):\n"
        "    return pixels / 2\n"
    )
    spec = NetworkSpec(source=f"{tmp_path}/own.py:build", preprocess=f"{tmp_path}/own.py:halve")
    network = LoadedModel(spec, "identity")
    assert (network.info.input_shape, network.framing.resize) == ([4, 6, 1], "stretch")
    assert network.preprocess(np.full((1, 4, 6, 1), 9, np.uint8)).max() == 4.5
    assert LoadedModel(spec, "identity").info == network.info


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"source": "keras.applications.Inceptionv3"}, "Did you mean 'InceptionV3'"),
        ({"source": "InceptionV3"}, "Did you mean 'keras.applications.InceptionV3'"),
    ],
)
def test_an_unknown_source_offers_the_nearest(keys, cure):
    with pytest.raises(StudyError, match=cure):
        LoadedModel(NetworkSpec(**keys), "identity")
