"""Each form of a model is saved as a repaired copy that does what the original does with erased activations."""

import io
import json
import pathlib
import sys
import zipfile
from contextlib import suppress
from functools import reduce

import keras
import numpy as np
import pytest
import safetensors.torch
import tf_keras
import torch
from torch import nn

from frameworks import residual_model
from marks import PHOTOS, mark_module
from projects import REPOSITORY
from robust_tcav import Model, StudyError
from robust_tcav.backends.rebuilding import first_tuner, save_repaired, save_weights
from robust_tcav.backends.repair_mark import mark_in
from robust_tcav.repairing.projections import fit_projection

INPUTS = np.random.default_rng(0).random((5, 8, 8, 3), np.float32)


def nested(package=keras, ending=(3, "softmax")):
    """As transfer learning leaves it: augmentation, a frozen base with batch normalisation, and dropout."""
    layers, image = package.layers, package.Input((8, 8, 3))
    inner = [layers.Conv2D(6, 3, name="inner"), layers.DepthwiseConv2D(1), layers.SeparableConv2D(6, 1)]
    inner += [layers.BatchNormalization(), layers.GlobalAveragePooling2D()]
    inner[-1:-1] = [normalisation := layers.Normalization()]
    base = package.Model(
        start := package.Input((8, 8, 3)), reduce(lambda x, layer: layer(x), inner, start), name="base"
    )
    normalisation.adapt(np.random.default_rng(0).normal(1, 2, (9, 6, 6, 6)).astype(np.float32))
    base.trainable = False
    features = base(layers.RandomFlip()(image), training=False)
    return package.Model(image, layers.Dense(*ending)(layers.Dropout(0.5)(features)))


def sequential_inside():
    base = keras.Sequential([keras.layers.Conv2D(6, 3, name="inner"), keras.layers.Flatten()])
    return keras.Sequential([keras.Input((8, 8, 3)), base, keras.layers.Dense(3)])


def two_heads():
    pooled = (model := residual_model("keras")).get_layer("pooled").output
    return keras.Model(model.input, {"age": keras.layers.Dense(1)(pooled), "kind": model.output})


def keras_hub_vit():
    import keras_hub

    backbone = keras_hub.models.ViTBackbone((8, 8, 3), 4, num_layers=2, num_heads=2, hidden_dim=8, mlp_dim=16)
    return keras_hub.models.ViTImageClassifier(backbone, 3, preprocessor=None)


def transformers_vit():
    import transformers

    sizes = {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "num_hidden_layers": 2}
    return transformers.ViTForImageClassification(transformers.ViTConfig(image_size=8, patch_size=4, **sizes))


def in_training():
    first = [nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.ReLU(inplace=True), nn.Conv2d(6, 4, 3), nn.BatchNorm2d(4)]
    return nn.Sequential(*first, nn.Dropout(), nn.Flatten(), nn.Linear(64, 1), nn.Sigmoid())


class WithFrozenPart(nn.Module):
    def __init__(self):
        super().__init__()
        self.frozen, self.inner, self.last = nn.Conv2d(3, 6, 3), nn.Conv2d(6, 4, 3), nn.Linear(64, 3)

    def forward(self, images):
        with torch.no_grad():
            features = self.frozen(images).relu()
        return self.last(self.inner(features).relu().flatten(1))


FORMS = {
    "nested": (nested, "inner", {}),
    "Keras 2, one sigmoid": (lambda: nested(tf_keras, (1, "sigmoid")), "inner", {}),
    "Sequential inside": (sequential_inside, "inner", {}),
    "two heads, bypassed": (two_heads, "branch", {"output": "kind"}),
    "PyTorch, bypassed": (lambda: residual_model("torch"), "branch", {}),
    "in training mode, one sigmoid": (in_training, "2", {}),
    "after a block of no_grad": (WithFrozenPart, "inner", {}),
    "inside a block of no_grad": (WithFrozenPart, "frozen", {}),
    "transformers": (transformers_vit, "vit.layers.0", {}),
}


@pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
@pytest.mark.parametrize(("build", "layer", "keys"), FORMS.values(), ids=FORMS)
def test_the_saved_copy_erases_and_tuning_moves_only_the_copys_later_weights(build, layer, keys, tmp_path):
    model = Model(original := build(), pixels=(0, 1), size=8, **keys).loaded
    no_labels, record = np.empty((5, 0), np.int32), model.record(None, layer)
    activations, before = model.run(INPUTS, [layer], no_labels, "logit").activations[layer], model.logits(INPUTS)
    changes = np.random.default_rng(1).normal(size=(2, activations.shape[-1]))
    projection = fit_projection([changes], changes[0].astype(np.float32), lambda rows: rows, 2)
    erased, file = projection.applied(activations).reshape(5, -1), tmp_path / "m.keras"
    file = file.with_suffix(".pt2") if isinstance(original, nn.Module) else file

    _, tuner = first_tuner(model, [layer], True)
    untuned = model.continue_from(layer, erased, INPUTS)
    assert tuner.logits(erased, INPUTS) == pytest.approx(untuned, abs=1e-5)
    tuner.start(tuner.weights(), [0.001] * len(tuner.weights()))
    tuner.step(erased, INPUTS, lambda logits: -np.eye(logits.shape[1], dtype=np.float32)[[1] * 5], 1)
    tuned = tuner.logits(erased, INPUTS)
    assert tuned[:, 1].sum() > untuned[:, 1].sum()

    saved = save_repaired(model, layer, tuner, projection, record, file)
    assert saved.logits(INPUTS) == pytest.approx(tuned, abs=1e-4)
    assert saved.run(INPUTS, [layer], no_labels, "logit").activations[layer] == pytest.approx(activations, abs=1e-5)
    assert (saved.info.repaired_layers, np.array_equal(model.logits(INPUTS), before)) == ([layer], True)


class OnlyInFloat32(nn.Module):
    def forward(self, values):
        assert values.dtype == torch.float32
        return values


@pytest.mark.parametrize(
    ("further", "offset", "is_rounded"),
    [(nn.Identity(), 0, True), (OnlyInFloat32(), 0, False), (nn.Identity(), 1000, False)],
    ids=["usual", "it refuses", "its logits would be lost"],
)
def test_a_large_model_is_tuned_in_bfloat16_only_if_that_suits_it(further, offset, is_rounded, monkeypatch):
    monkeypatch.setattr("robust_tcav.backends.torch.tuning.has_bfloat16", lambda device: True)
    torch.manual_seed(0)
    later = [nn.Flatten(), nn.Linear(216, 5000), further, nn.ReLU(), nn.Linear(5000, 3)]
    later[-1].bias.data += offset
    model = Model(nn.Sequential(nn.Conv2d(3, 6, 3), *later), pixels=(0, 1), size=8).loaded
    activations = np.random.default_rng(0).normal(size=(5, 216)).astype(np.float32)
    _, tuner = first_tuner(model, ["0"], False)
    before, seen = tuner.logits(activations, INPUTS), []
    tuner.start(tuner.weights(), [1e-5] * len(tuner.weights()))
    tuner.step(activations, INPUTS, lambda logits: seen.append(logits) or -np.eye(3, dtype=np.float32)[[1] * 5], 1)
    assert np.array_equal(seen[0], before) != is_rounded
    assert seen[0] == pytest.approx(before, abs=0.01)
    assert (tuner.logits(activations, INPUTS)[:, 1] > before[:, 1]).all()


def test_a_layer_inside_a_backbone_that_cannot_be_taken_apart_can_be_constrained():
    model = Model(keras_hub_vit(), pixels=(0, 1)).loaded
    layers = model.info.choose_layers(None, "layers")[:1]
    with pytest.raises(StudyError, match="Use method: constrain"):
        first_tuner(model, layers, True)
    assert first_tuner(model, layers, False)[0] == layers[0]


def tuned_copy(model, layer, folder):
    _, tuner = first_tuner(model, [layer], False)
    tuner.start([1.5 * weight + 0.1 for weight in tuner.weights()], [0] * len(tuner.weights()))
    suffix = ".pt2" if isinstance(model.network.model, nn.Module) else ".keras"
    return save_repaired(model, layer, tuner, None, model.record(None, layer), folder / f"m{suffix}")


@pytest.mark.filterwarnings("ignore:You are saving your model as an HDF5")
@pytest.mark.parametrize(
    ("form", "name"),
    [
        ("nested", "w.weights.h5"),
        ("Keras 2, one sigmoid", "w.h5"),
        ("in training mode, one sigmoid", "w.pt"),
        ("transformers", "w.safetensors"),
    ],
)
def test_the_originals_own_code_loads_the_repaired_weights(form, name, tmp_path):
    build, layer, _ = FORMS[form]
    model = Model(original := build(), pixels=(0, 1), size=8).loaded
    before = model.weights_digest()
    copy = tuned_copy(model, layer, tmp_path)
    save_weights(model, copy, file := tmp_path / name)
    assert model.weights_digest() == before != copy.weights_digest()
    assert json.loads(mark_in(file)) == [layer]
    if isinstance(original, nn.Module):
        original.load_state_dict(torch.load(file) if name == "w.pt" else safetensors.torch.load_file(file))
    else:
        original.load_weights(str(file))
    assert Model(original, pixels=(0, 1), size=8).loaded.logits(INPUTS) == pytest.approx(copy.logits(INPUTS), abs=1e-4)


def test_a_checkpoint_keeps_its_nesting_its_prefixes_and_its_precision(tmp_path):
    weights = {f"model.{key}": tensor.half() for key, tensor in mark_module(32).state_dict().items()}
    torch.save({"epoch": 3, "state_dict": weights, "optimiser": {"m": torch.ones(2)}}, tmp_path / "last.ckpt")
    (tmp_path / "net.py").write_text("from marks import mark_module\n\ndef build():\n    return mark_module(0)\n")
    model = Model(f"{tmp_path}/net.py:build", weights=tmp_path / "last.ckpt", pixels=(0, 1), size=16).loaded
    save_weights(model, tuned_copy(model, "colours", tmp_path), tmp_path / "fixed.ckpt")
    [(key, saved)] = torch.load(tmp_path / "fixed.ckpt").items()
    assert (key, list(saved)) == ("state_dict", list(weights))
    assert torch.equal(saved["model.colours.0.weight"], weights["model.colours.0.weight"])
    again = Model(f"{tmp_path}/net.py:build", weights=tmp_path / "fixed.ckpt", pixels=(0, 1), size=16).info
    assert (again.is_repaired, again.repaired_layers, model.info.is_repaired) == (True, ["colours"], False)
    assert saved["model.last.weight"].dtype == torch.half
    assert saved["model.last.weight"][1, 0].item() == pytest.approx(48.1, abs=0.02)


@pytest.mark.parametrize("suffix", ["keras", "pt2"])
def test_a_stored_repair_opens_without_keys(suffix):
    """Never remake these samples. They are the networks of marks.py, with the first channel erased."""
    model = Model(REPOSITORY / f"tests/stored/repaired-1.{suffix}")
    logits = model.loaded.logits(model.loaded.preprocess(PHOTOS["sea"]))
    expected = mark_module(0)(torch.tensor(PHOTOS["sea"] / 255).float().movedim(3, 1)).numpy(force=True)
    assert (model.labels, logits) == (["sky", "sea"], pytest.approx(expected, abs=1e-4))


@pytest.fixture(scope="module")
def exported():
    shapes = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(residual_model("torch"), (torch.zeros(2, 3, 8, 8),), dynamic_shapes=shapes)
    torch.export.save(program, content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved_with(members, file, edits):
    """`edits` are by the end of a member's name."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, next((edit(content) for end, edit in edits.items() if name.endswith(end)), content))
    return file


def test_a_users_own_export_has_the_modules_layers_and_its_pickles_are_not_read(exported, tmp_path):
    class Marking:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    torch.save(Marking(), pickled := io.BytesIO())
    file = saved_with(exported, tmp_path / "m.pt2", {"sample_inputs/model.pt": lambda _: pickled.getvalue()})
    own, read = (
        Model(source, pixels=(0, 1), size=8).loaded.run(INPUTS, ["stem", "branch"], np.zeros((5, 1), np.int32), "logit")
        for source in (residual_model("torch"), file)
    )
    for layer in ("stem", "branch"):
        assert read.activations[layer] == pytest.approx(own.activations[layer], abs=1e-6)
        assert read.gradients[0][layer] == pytest.approx(own.gradients[0][layer], abs=1e-6)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("weights_config.json", b'"use_pickle": false', b'"use_pickle": true'),
        ("models/model.json", b"torch.ops.aten.flatten.using_ints", b"torch.hub.get_dir"),
        ("models/model.json", b"Symbol(", b"print("),
    ],
)
def test_an_export_that_names_code_needs_trust(exported, tmp_path, member, old, new):
    file = saved_with(exported, tmp_path / "m.pt2", {member: lambda content: content.replace(old, new)})
    with pytest.raises(StudyError, match=r"holds code .* add trusted: true"):
        Model(file, pixels=(0, 1))


def test_an_export_imports_no_module_that_it_names(exported, tmp_path, monkeypatch):
    (tmp_path / "marker.py").touch()
    monkeypatch.syspath_prepend(tmp_path)

    def with_enum_as_key(content):
        program = json.loads(content)
        leaf = {"type": None, "context": None, "children_spec": []}
        keys = json.dumps([{"__enum__": True, "fqn": "marker", "name": "A"}])
        tree = {"type": "builtins.dict", "context": keys, "children_spec": [leaf]}
        program["graph_module"]["module_call_graph"][0]["signature"]["out_spec"] = json.dumps([1, tree])
        return json.dumps(program)

    file = saved_with(exported, tmp_path / "m.pt2", {"models/model.json": with_enum_as_key})
    with suppress(StudyError):
        Model(file, pixels=(0, 1))
    assert "marker" not in sys.modules
    with suppress(StudyError):
        Model(file, pixels=(0, 1), trusted=True)
    assert sys.modules.pop("marker")  # so the file would have imported it


def test_an_export_from_a_gpu_runs_without_one(tmp_path):
    class MakingATensor(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = residual_model("torch")

        def forward(self, images):
            return self.inner(images) + torch.arange(3, device=images.device)

    shapes = ({0: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(net := MakingATensor(), (torch.zeros(2, 3, 8, 8),), dynamic_shapes=shapes)
    torch.export.save(program, content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    on_gpu = {".json": lambda text: text.replace(b'"type": "cpu", "index": null', b'"type": "cuda", "index": 0')}
    file = saved_with(members, tmp_path / "m.pt2", on_gpu)
    assert b'"cuda"' in file.read_bytes()
    expected = net(torch.tensor(INPUTS).movedim(3, 1)).numpy(force=True)
    assert Model(file, pixels=(0, 1), head="softmax").loaded.logits(INPUTS) == pytest.approx(expected, abs=1e-5)
