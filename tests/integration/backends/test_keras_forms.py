"""Each form that a model may take gives the answer worked out by hand, or is refused with what to do instead."""

import json
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from keras import layers
from scipy.special import expit

import robust_tcav
from robust_tcav import Model, StudyError, score
from rows import some
from tiny_scores import CONCEPT, NEGATIVES, TARGET, TINY, assert_scores, softmax_slopes, unit


def trunk(package=keras):
    dense = [
        package.layers.Dense(weights.shape[1], "tanh", False, name=name)
        for name, weights in (("first", TINY.first), ("second", TINY.second))
    ]
    base = package.Sequential([package.Input((8, 8, 3)), package.layers.Flatten(), *dense], name="base")
    base.set_weights([TINY.first, TINY.second])
    return base


def head(units=3, activation=None, name="head", package=keras):
    dense = package.layers.Dense(units, activation, False, name=name)
    dense.build((None, 12))
    dense.set_weights([TINY.last[:, :units]])
    return dense


def functional(ending, shape=(8, 8, 3), base=None):
    image = keras.Input(shape)
    return keras.Model(image, ending((base or trunk())(image)))


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.base, self.classes = trunk(), head()

    def call(self, pixels):
        return self.classes(self.base(pixels))


@pytest.mark.parametrize("suffix", ["keras", "h5"])
@pytest.mark.parametrize(
    "build",
    [
        lambda: keras.Sequential([keras.Input((8, 8, 3)), *trunk().layers, head(3, "softmax")]),
        lambda: functional(head()),
        lambda: functional(lambda x: layers.Softmax()(head()(x))),
        lambda: functional(head(3, "log_softmax")),
    ],
    ids=["sequential", "logits", "softmax layer", "log softmax"],
)
def test_a_saved_softmax_model(tmp_path, build, suffix):
    build().save(file := tmp_path / f"model.{suffix}")
    assert_scores(file, 0, softmax_slopes())


def test_a_nested_base_with_rescaling_augmentation_and_dropout(tmp_path):
    changes = [layers.RandomFlip(), layers.RandomRotation(0.3), layers.RandomZoom(0.3), layers.RandomContrast(0.5)]
    changes += [layers.RandomBrightness(0.5), layers.RandomTranslation(0.2, 0.2), layers.RandomCrop(8, 8)]
    image, base = keras.Input((8, 8, 3)), trunk()
    base.trainable = False
    x = base(layers.Rescaling(1 / 127.5, -1)(keras.Sequential([*changes, layers.GaussianNoise(1)])(image)))
    keras.Model(image, head(3, "softmax")(layers.Dropout(0.9)(x, training=True))).save(file := tmp_path / "m.keras")
    results = assert_scores(file, "cold", softmax_slopes(2), pixels=(0, 255), labels=["warm", "green", "cold"])
    assert "Rescaling" not in results.answers
    twice = robust_tcav.score(file, {0: TARGET}, {"red": CONCEPT}, [NEGATIVES], pixels=(0, 1), layers="first")
    assert "has a Rescaling layer" in twice.answers


@pytest.mark.parametrize(
    ("ending", "keys"),
    [(lambda x: head(1)(x), {"head": "sigmoid"}), (lambda x: layers.Activation("sigmoid")(head(1)(x))[:, 0], {})],
    ids=["its logit", "without an axis"],
)
def test_one_sigmoid_in_other_guises(ending, keys):
    z, slopes = unit(0)
    assert_scores(functional(ending), 0, -(expit(z) * expit(-z))[:, None] * slopes, **keys)


@pytest.mark.parametrize(
    ("gather", "names"),
    [(list, ("kind", "age")), (list, (0, 1)), (lambda pair: dict(zip("ba", pair, strict=True)), "ba")],
)
def test_one_of_several_heads_and_a_regression(tmp_path, gather, names):
    functional(lambda x: gather([head(3, "softmax", "kind")(x), head(1, None, "age")(x)])).save(tmp_path / "m.keras")
    assert_scores(tmp_path / "m.keras", 0, softmax_slopes(), output=names[0])
    results = assert_scores(tmp_path / "m.keras", "any name", unit(0)[1], output=names[1])
    assert all(some(results.tables["classes"]["correct"].isna()))
    assert "predict a number" in results.answers


def test_a_grey_input_that_is_not_square():
    model = functional(head(), base=keras.Sequential([layers.Reshape((8, 8, 3)), trunk()]), shape=(8, 24, 1))
    assert_scores(model, 0, softmax_slopes(), photos=lambda pixels: pixels.reshape(-1, 8, 24))


def test_a_subclassed_model_is_given_its_size():
    assert_scores(Subclassed(), 0, softmax_slopes(), size=8)


@pytest.mark.parametrize("suffix", ["h5", "keras"])
def test_a_file_written_by_keras_2(tmp_path, suffix):
    old, image = tf_keras.layers, tf_keras.Input((8, 8, 3))
    same = old.DepthwiseConv2D(1, use_bias=False, depthwise_initializer="ones")
    x = same(tf_keras.Sequential([old.RandomFlip(), old.RandomRotation(0.3)])(image) / 127.5 - 1)
    x = old.Dropout(0.9)(trunk(tf_keras)(x, training=False))
    model = tf_keras.Model(image, head(3, "softmax", package=tf_keras)(x))
    model.compile("adam", "categorical_crossentropy", ["accuracy"])
    model.save(file := tmp_path / f"old.{suffix}")
    assert_scores(file, 0, softmax_slopes(), pixels=(0, 255))


def test_a_vision_transformer_has_its_blocks_as_layers():
    import keras_hub

    keras.utils.set_random_seed(0)
    backbone = keras_hub.models.ViTBackbone((8, 8, 3), 4, num_layers=2, num_heads=2, hidden_dim=8, mlp_dim=16)
    model = keras_hub.models.ViTImageClassifier(backbone, 3, preprocessor=None)
    embedding, encoder = backbone.layers[1:]
    first, second = encoder.encoder_layers

    def tokens(pixels):
        return first(embedding((pixels / 127.5 - 1).astype(np.float32)))

    with tf.GradientTape() as tape:
        tape.watch(at_target := tokens(TARGET))
        probability = tf.nn.softmax(model.output_dense(encoder.layer_norm(second(at_target))[:, 0]))[:, 1]
    cav = np.mean(tokens(CONCEPT), axis=0) - np.mean(tokens(NEGATIVES), axis=0)
    expected = np.sum(tape.gradient(probability, at_target) * cav, axis=(1, 2)) / np.linalg.norm(cav)
    keys = {"pixels": (-1, 1), "layers": first.name, "seeds": 1, "test_fraction": 0}
    [row] = robust_tcav.score(model, {1: TARGET}, {"red": CONCEPT}, [NEGATIVES], **keys).scores.itertuples()
    assert (row.score, row.mean_sensitivity) == pytest.approx((np.mean(expected > 0), expected.mean()), rel=1e-3)


def test_a_function_may_return_a_model_of_keras_2(tmp_path):
    tf_keras.Sequential([tf_keras.Input((8, 8, 3)), trunk(tf_keras), head(package=tf_keras)]).save(tmp_path / "old.h5")
    (tmp_path / "own.py").write_text(f"import tf_keras\nload = lambda: tf_keras.models.load_model('{tmp_path}/old.h5')")
    assert_scores(f"{tmp_path}/own.py:load", 0, softmax_slopes())


@pytest.mark.parametrize(("package", "suffix"), [(keras, "keras"), (keras, "h5"), (tf_keras, "h5")])
def test_code_in_a_file_runs_only_when_it_is_trusted(tmp_path, package, suffix):
    marker = tmp_path / "ran"
    marking = package.layers.Lambda(eval(f"lambda x: open({str(marker)!r}, 'w').close() or x"), output_shape=(8, 8, 3))
    model = package.Sequential([package.Input((8, 8, 3)), marking, trunk(package), head(package=package)])
    model.save(file := tmp_path / f"model.{suffix}")
    marker.unlink(missing_ok=True)
    with pytest.raises(StudyError, match=r"holds code .* add trusted: true"):
        Model(file, pixels=(-1, 1))
    assert not marker.exists()
    assert_scores(file, 0, softmax_slopes(), trusted=True)
    assert marker.exists()


@pytest.mark.parametrize(
    "layer",
    [
        {"class_name": "TFOpLambda", "config": {"function": "io.write_file"}},
        {"class_name": "Path", "module": "pathlib", "config": {}},
    ],
)
def test_a_file_of_keras_2_may_name_only_keras_and_arithmetic(tmp_path, layer):
    with zipfile.ZipFile(file := tmp_path / "old.keras", "w") as archive:
        archive.writestr("metadata.json", json.dumps({"keras_version": "2.15.0"}))
        archive.writestr("config.json", json.dumps({"class_name": "Sequential", "config": {"layers": [layer]}}))
    with pytest.raises(StudyError, match="holds code"):
        Model(file, pixels=(0, 1))


class AlwaysDropping(layers.Dropout):
    def call(self, x):
        return super().call(x, training=True)


@pytest.mark.parametrize(
    ("ending", "keys", "cure"),
    [
        (lambda x: [head(name="a")(x), head(name="b")(x)], {}, "2 outputs: a and b. Choose one, as in output: a"),
        (lambda x: [head(name="age")(x), head()(x)], {"output": "aeg"}, "Did you mean 'age'"),
        (lambda x: layers.Reshape((2, 2, 3))(x), {}, "Include its classifier head"),
        (lambda x: layers.GlobalAveragePooling1D()(layers.Reshape((2, 6))(x)), {}, "no classifier head"),
        (lambda x: x, {}, "no classifier head"),
        (lambda x: head()(AlwaysDropping(0.5)(x)), {}, "random even when it only predicts"),
        (lambda x: head()(x), {"size": 9}, r"takes only \[8, 8\]"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(ending, keys, cure):
    with pytest.raises(StudyError, match=cure):
        Model(functional(ending), pixels=(0, 1), **keys)


def test_a_layer_before_a_stopped_gradient_is_refused():
    info = Model(functional(lambda x: head()(keras.ops.stop_gradient(x))), pixels=(0, 1)).info
    with pytest.raises(StudyError, match="'first' has no gradient to the output"):
        info.choose_layers(["first"], "layers")


def test_scaling_and_size_are_never_guessed():
    with pytest.raises(StudyError, match="how this model wants its pixels scaled"):
        pictures = np.random.default_rng(0).integers(0, 256, (12, 8, 8, 3), np.uint8)
        score(functional(head()), {0: pictures[:4]}, {"c": pictures[4:8]}, [pictures[8:]], layers="first")
    with pytest.raises(StudyError, match="Give size"):
        Model(Subclassed(), pixels=(0, 1))


@pytest.mark.parametrize(
    ("name", "save", "cure"),
    [
        ("bare", lambda path: tf.saved_model.save(tf.Module(), str(path)), "no layers to reach. Save the Keras model"),
        ("m.weights.h5", lambda path: functional(head()).save_weights(path), "holds weights alone"),
        ("other.h5", lambda path: h5py.File(path, "w").close(), "holds weights alone"),
        (
            "own.keras",
            lambda path: functional(AlwaysDropping(0.5)).save(path),
            "uses 'AlwaysDropping'.*file.py:function",
        ),
        ("own.h5", lambda path: functional(AlwaysDropping(0.5)).save(path), "uses 'AlwaysDropping'.*file.py:function"),
        ("model.onnx", lambda path: path.write_text("weights"), "is not a Keras model"),
    ],
)
def test_a_file_that_cannot_work_is_refused(tmp_path, name, save, cure):
    save(tmp_path / name)
    with pytest.raises(StudyError, match=cure):
        Model(tmp_path / name, pixels=(0, 1))


def test_a_lambda_inside_a_cell_wrapper_of_keras_2_does_not_run(tmp_path):
    from tf_keras.src.layers.rnn.cell_wrappers import DropoutWrapper

    marker, kit = tmp_path / "ran", tf_keras.layers
    marking = eval(f"lambda state: open({str(marker)!r}, 'w').close() or True")
    cell = DropoutWrapper(kit.SimpleRNNCell(3), state_keep_prob=0.5, dropout_state_filter_visitor=marking)
    model = tf_keras.Sequential([tf_keras.Input((8, 8, 3)), kit.Reshape((8, 24)), kit.RNN(cell), kit.Dense(3)])
    model.save(file := tmp_path / "model.h5")
    with h5py.File(file, "r+") as saved:  # earlier versions name no module, which alone would get it refused
        config = json.loads(saved.attrs["model_config"])
        rnn = config["config"]["layers"][2]["config"]
        rnn["cell"] = {key: rnn["cell"][key] for key in ("class_name", "config")}
        saved.attrs["model_config"] = json.dumps(config)
    marker.unlink(missing_ok=True)
    with pytest.raises(StudyError, match=r"holds code .* add trusted: true"):
        Model(file, pixels=(-1, 1))
    assert not marker.exists()
