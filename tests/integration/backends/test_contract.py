"""What every back end must do, against networks that are worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from frameworks import FRAMEWORKS, residual_model, tiny_model
from residual import LAYERS, ResidualNetwork
from robust_tcav import Model, StudyError
from robust_tcav.backends.outputs import target_values
from rows import some
from tiny_scores import TARGET, TINY, assert_scores, softmax_slopes, unit

pytestmark = pytest.mark.parametrize("framework", FRAMEWORKS, scope="module")
HAND, PIXELS = ResidualNetwork(), TARGET[:5]
INPUTS = (PIXELS / 127.5 - 1).astype(np.float32)
LABELS = np.array([[0, 2], [1, 0], [2, 1], [0, 1], [2, 0]], np.int32)


def loaded(model, **keys):
    return Model(model, pixels=(-1, 1), size=8, **keys).loaded


@pytest.fixture(scope="module")
def residual(framework):
    return loaded(residual_model(framework))


def assert_close(found, expected):
    np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-3, atol=1e-5)


def test_layers_have_their_channels_last_and_a_bypassed_one_is_not_suggested(residual):
    assert [residual.info.shape_of(layer) for layer in LAYERS] == [(8, 8, 6), (8, 8, 6), (6,)]
    assert not any(layer.startswith("branch") for layer in some(residual.info.choose_layers(None, "layers")))
    assert (residual.info.head, residual.info.class_count, residual.info.weight_count) == ("softmax", 3, 72)


@pytest.mark.parametrize("photos", [1, 5])
@pytest.mark.parametrize("target", ["logit", "log_odds"])
def test_activations_and_gradients(residual, target, photos):
    pixels, labels, rng = PIXELS[:photos], LABELS[:photos], np.random.default_rng(0)
    result, expected = residual.run(INPUTS[:photos], LAYERS, labels, target), HAND.run(pixels)
    assert_close(result.logits, expected["logits"])
    for layer in LAYERS:
        assert result.activations[layer].shape == (photos, *residual.info.shape_of(layer))
        assert_close(result.activations[layer], expected[layer])
        direction = rng.normal(size=expected[layer].shape[1])
        ahead, behind = (HAND.run(pixels, **{layer: step * direction})["logits"] for step in (1e-7, -1e-7))
        for (photo, column), label in some(np.ndenumerate(labels)):
            rise = np.diff([target_values(each[photo], label, target, "softmax") for each in (behind, ahead)])
            assert_close(result.gradients[column][layer][photo].ravel() @ direction, rise / 2e-7)


def test_a_pass_without_labels_stops_early(residual):
    result = residual.run(INPUTS, ["stem"], LABELS[:, :0], "logit")
    assert_close(result.activations["stem"], HAND.run(PIXELS)["stem"])
    assert (result.gradients, result.logits) == ([], None)


@pytest.mark.parametrize("layer", LAYERS)
def test_the_network_goes_on_from_changed_activations(residual, layer):
    own = HAND.run(PIXELS)[layer]
    push = np.random.default_rng(0).normal(size=own.shape)
    changed, inputs = (own + push).astype(np.float32), INPUTS.copy()
    assert_close(residual.continue_from(layer, changed, inputs), HAND.run(PIXELS, **{layer: push})["logits"])
    assert np.array_equal(changed, (own + push).astype(np.float32)) and np.array_equal(inputs, INPUTS)


def test_gradients_of_layers_to_the_pixels(residual):
    rng, own = np.random.default_rng(0), HAND.run(PIXELS)
    directions = {layer: rng.normal(size=own[layer].shape).astype(np.float32) for layer in LAYERS[:2]}

    def totals(pixels):
        return sum((HAND.run(pixels)[layer] * vectors).sum(axis=1) for layer, vectors in directions.items())

    found, gradients = residual.layer_gradients(INPUTS, directions)
    assert_close(found, totals(PIXELS))
    step = 1e-7 * rng.normal(size=PIXELS.shape)
    assert_close((gradients * step).sum(axis=(1, 2, 3)) * 1e7, (totals(PIXELS + 127.5 * step) - totals(PIXELS)) * 1e7)


@pytest.mark.parametrize("guided", [False, True])
def test_gradients_of_a_class_to_the_pixels(residual, guided):
    logits, gradients = residual.class_gradients(INPUTS, 2, "log_odds", guided)
    assert_close(logits, HAND.run(PIXELS)["logits"])
    assert_close(gradients, np.stack([HAND.pixel_slopes(photo, 2, guided) for photo in PIXELS]))


def test_only_a_model_with_relus_says_so(residual, framework):
    assert (residual.network.has_relu(), loaded(tiny_model(framework)).network.has_relu()) == (True, False)


@pytest.mark.parametrize("ending", [None, "softmax", "log_softmax"])
def test_the_logits_of_a_softmax_are_reached(framework, ending):
    assert_scores(tiny_model(framework, [(3, ending)]), 0, softmax_slopes())


@pytest.mark.parametrize(("label", "gradient"), [(0, "probability"), (1, "logit"), (1, "log_probability")])
def test_one_sigmoid_is_label_1_and_its_complement_label_0(framework, label, gradient):
    z, slopes = (each * (1 if label else -1) for each in unit(0))
    factors = {"probability": expit(z) * expit(-z), "logit": 1 + 0 * z, "log_probability": expit(-z)}[gradient]
    model = tiny_model(framework, [(1, "sigmoid")], lambda outputs: outputs[0][:, 0])
    results = assert_scores(model, label, factors[:, None] * slopes, gradient=gradient)
    assert results.tables["classes"]["correct"].item() == np.sum(z > 0)


@pytest.mark.parametrize(("ending", "keys"), [("sigmoid", {}), (None, {"head": "sigmoid"})])
def test_independent_sigmoids_have_no_rivals(framework, ending, keys):
    z, slopes = unit(2)
    results = assert_scores(tiny_model(framework, [(3, ending)]), 2, (expit(z) * expit(-z))[:, None] * slopes, **keys)
    assert 0 < results.tables["classes"]["correct"].item() == np.sum(z > 0)


def test_a_regression_of_several_numbers_keeps_its_last_activation(framework):
    z, slopes = unit(1)
    assert_scores(tiny_model(framework, [(3, "tanh")]), 1, (1 - np.tanh(z) ** 2)[:, None] * slopes, head="regression")


@pytest.mark.parametrize(("gather", "names"), [(tuple, "01"), (lambda pair: dict(zip("ab", pair, strict=True)), "ab")])
def test_one_of_several_outputs(framework, gather, names):
    model = tiny_model(framework, [(3, "softmax"), (1, None)], gather)
    assert_scores(model, 0, softmax_slopes(), output=names[0])
    assert_scores(model, "a number", unit(0)[1], output=names[1])
    with pytest.raises(StudyError, match=r"has 2 outputs: .* Choose one"):
        loaded(model)


def test_mean_and_std_are_those_of_pixels_from_0_to_1(framework):
    assert_scores(tiny_model(framework), 0, softmax_slopes(), pixels=None, preprocess={"mean": 0.5, "std": [0.5] * 3})


@pytest.mark.parametrize(
    ("outputs", "keys", "cure"),
    [
        ([(1, None)], {}, "head: sigmoid if .* or head: regression"),
        ([(3, "softmax")], {"head": "sigmoid"}, "ends in a softmax"),
        ([(3, "tanh")], {}, "no classifier head"),
        ([(3, "softmax")] * 2, {}, "neither logits nor probabilities"),
        ([(3, None)], {"output": "scores"}, "unknown output 'scores'"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(framework, outputs, keys, cure):
    with pytest.raises(StudyError, match=cure):
        loaded(tiny_model(framework, outputs, lambda each: each[0] if len(each) == 1 else each[0] + each[1]), **keys)


def test_a_gpu_that_is_not_there_is_refused_only_once_it_is_needed(framework):
    model = loaded(tiny_model(framework), device="cuda:99")
    with pytest.raises(StudyError, match=r"device is cuda:99, but \w+ finds .*GPU"):
        model.run(INPUTS, ["first"], LABELS, "logit")
    assert not loaded(tiny_model(framework), device="cpu").network.uses_gpu()


def run_out_of_memory(framework, model, patch, above):
    """With the framework's own error, from inside the pass. Gives the sizes of the batches that were tried."""
    sizes = []

    def check(batch, error):
        sizes.append(len(batch))
        if len(batch) > above:
            raise error

    if framework == "torch":
        import torch

        model.register_forward_pre_hook(lambda _, inputs: check(inputs[0], torch.OutOfMemoryError("CUDA")))
    else:
        import tensorflow as tf

        error, compile_ = tf.errors.ResourceExhaustedError(None, None, "OOM"), tf.function

        def checked(*arguments, **keys):
            traced = compile_(*arguments, **keys)
            return SimpleNamespace(get_concrete_function=lambda: lambda *each: check(each[0], error) or traced(*each))

        patch.setattr(tf, "function", checked)
        patch.setenv("TF_NUM_INTRAOP_THREADS", "1")  # so that a batch passes in one part
    return sizes


def test_the_batch_is_halved_when_memory_runs_out(framework, monkeypatch):
    network = loaded(model := tiny_model(framework))
    sizes = run_out_of_memory(framework, model, monkeypatch, above=2)
    result = network.run(INPUTS, ["first"], np.zeros((5, 1), np.int32), "logit")
    assert (sizes, network.batch_size()) == ([5, 2, 2, 1], 2)
    assert_close(result.activations["first"], TINY.activations(PIXELS)["first"])
    assert_close(result.gradients[0]["first"], TINY.gradients(PIXELS, 0, "logit")["first"])
    run_out_of_memory(framework, model, monkeypatch, above=0)
    with pytest.raises(StudyError, match="Memory ran out with one image at a time"):
        network.run(INPUTS, ["second"], LABELS, "logit")


@pytest.mark.parametrize("threads", ["1", "8"])
def test_the_photos_stay_in_order_when_cores_share_a_batch(framework, threads, monkeypatch):
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", threads)
    network, labels = loaded(tiny_model(framework)), np.array([[0], [2], [1], [0], [2]], np.int32)
    result = network.run(INPUTS, ["first"], labels, "logit")
    assert_close(result.activations["first"], TINY.activations(PIXELS)["first"])
    own = [TINY.gradients(PIXELS, label, "logit")["first"][photo] for photo, label in enumerate(labels[:, 0])]
    assert_close(result.gradients[0]["first"], np.stack(own))
    assert_close(network.continue_from("first", result.activations["first"], INPUTS), result.logits)
