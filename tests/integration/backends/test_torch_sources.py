"""Weights as people save them, functions, and the models of transformers."""

import argparse
import collections
import pathlib
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from torch import nn

from robust_tcav import Model, StudyError
from robust_tcav.images.decoding import framed

NET = """
from torch import nn

def build():
    return nn.Sequential(nn.Conv2d(3, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(72, 3))
"""
INPUTS = np.random.default_rng(0).random((2, 8, 8, 3), np.float32)


class AttributeDict(dict):
    """As Lightning keeps its settings."""


class Marking:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return pathlib.Path.touch, (self.file,)


@pytest.fixture
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.py").write_text(NET)
    torch.manual_seed(1)
    exec(NET, names := {})
    (net := names["build"]())(torch.rand(4, 3, 8, 8))  # which moves the batch norm's statistics
    return net.eval()


def logits_of(source="net.py:build", **keys):
    model = Model(source, pixels=(0, 1), size=8, **keys).loaded
    return model.run(INPUTS, [], np.zeros((2, 0), np.int32), "logit", to_the_end=True).logits


def assert_loads(net, *source, **keys):
    np.testing.assert_allclose(logits_of(*source, **keys), net(torch.tensor(INPUTS).movedim(3, 1)).detach(), atol=1e-6)


def under(prefix, weights):
    return {prefix + key: tensor for key, tensor in weights.items()}


def training(weights):
    settings = argparse.Namespace(rate=0.1, folder=pathlib.Path("runs"))
    optimizer = {"state": {0: {"exp_avg": torch.ones(2)}}, "param_groups": [{"lr": 0.1}]}
    history = collections.defaultdict(list, loss=[np.float32(0.5)])
    others = {"args": settings, "best": np.float64(0.9), "counts": np.eye(2), "history": history, "step": torch.ones(1)}
    return {"epoch": 3, "model_state_dict": under("module.", weights), "optimizer": optimizer} | others


def lightning(weights):
    weights = under("model._orig_mod.", weights) | {"criterion.weight": torch.ones(3)}
    return {"state_dict": weights, "hyper_parameters": AttributeDict(rate=0.1), "pytorch-lightning_version": "2.6"}


@pytest.mark.parametrize(
    ("file", "pack"),
    [
        ("best.pt", dict),
        ("best.pth", lambda weights: under("module.", weights)),
        ("pytorch_model.bin", lambda weights: under("_orig_mod.module.", weights)),
        ("model_best.pth.tar", training),
        ("epoch=3-step=40.ckpt", lightning),
        ("twice.pt", lambda weights: {"model": weights, "best": weights}),
        ("old.pt", lambda weights: {key: tensor for key, tensor in weights.items() if "tracked" not in key}),
        ("model.safetensors", dict),
    ],
)
def test_weights_as_people_save_them(trained, file, pack):
    (safetensors.torch.save_file if "safe" in file else torch.save)(pack(trained.state_dict()), file)
    assert_loads(trained, weights=file)


def test_two_sets_of_weights_need_a_choice(trained):
    other = {key: 2 * tensor for key, tensor in trained.state_dict().items()}
    torch.save({"model": other, "model_ema": under("module.", trained.state_dict())}, "best.pt")
    with pytest.raises(StudyError, match=r"model and model_ema. Choose one, as in weights_key: model"):
        logits_of(weights="best.pt")
    with pytest.raises(StudyError, match=r"has no 'model_emma'. Did you mean 'model_ema'"):
        logits_of(weights="best.pt", weights_key="model_emma")
    assert_loads(trained, weights="best.pt", weights_key="model_ema")


def test_weights_key_may_be_a_wrappers_name(trained):
    other = {key: 2 * tensor for key, tensor in trained.state_dict().items()}
    torch.save({"ema": other, "module": trained.state_dict()}, "best.pt")
    assert_loads(trained, weights="best.pt", weights_key="module")


@pytest.mark.parametrize(
    ("source", "weights"),
    [("net.py:build", "best"), ("net.py:build", "random"), ("keras.applications.MobileNet", "imagenet")],
)
def test_weights_that_name_no_file_are_never_ignored(trained, source, weights):
    with pytest.raises(StudyError, match=r"path of a file of weights|random is for"):
        logits_of(source, weights=weights)


def test_a_newer_pickle_protocol_needs_trust(trained):
    torch.save(trained.state_dict(), "best.pt", pickle_protocol=4)
    with pytest.raises(StudyError, match="pickle_protocol=4"):
        logits_of(weights="best.pt")
    assert_loads(trained, weights="best.pt", trusted=True)


def test_a_part_of_a_larger_model_is_loaded_only_on_request(trained):
    torch.save({"state_dict": under("backbone.", trained.state_dict()) | {"head.bias": torch.ones(2)}}, "all.ckpt")
    with pytest.raises(StudyError, match=r"1 extra key: head.bias.*weights_key: state_dict.backbone"):
        logits_of(weights="all.ckpt")
    assert_loads(trained, weights="all.ckpt", weights_key="state_dict.backbone")


def test_keys_that_do_not_fit_are_named(trained):
    weights = trained.state_dict() | {"aux.weight": torch.ones(1), "4.bias": torch.ones(5)}
    del weights["1.running_var"]
    torch.save(under("module.", weights), "best.pt")
    faults = r"1 missing key: 1.running_var; 1 extra key: aux.weight; 1 wrongly shaped key: 4.bias \(\[5\], not \[3\]\)"
    with pytest.raises(StudyError, match=faults):
        logits_of(weights="best.pt")


@pytest.mark.parametrize("is_zip", [True, False])
def test_code_in_a_checkpoint_runs_only_when_it_is_trusted(trained, tmp_path, is_zip):
    saved = {"model": trained.state_dict(), "extra": Marking(tmp_path / "ran")}
    torch.save(saved, "best.pt", _use_new_zipfile_serialization=is_zip)
    with pytest.raises(StudyError, match=r"holds code .* add trusted: true"):
        logits_of(weights="best.pt")
    assert not (tmp_path / "ran").exists()
    assert_loads(trained, weights="best.pt", trusted=True)
    assert (tmp_path / "ran").exists()


def test_a_whole_pickled_model_needs_trust(trained):
    torch.save(trained, "whole.pt")
    with pytest.raises(StudyError, match=r"holds code \(torch.nn.* add trusted: true"):
        logits_of("whole.pt")
    assert_loads(trained, "whole.pt", trusted=True)
    assert_loads(trained, weights="whole.pt", trusted=True)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize(
    ("save", "cure"),
    [
        (lambda net, file: torch.save(net.state_dict(), file), r"def build\(\):(?s:.*)net.py:build and weights: m.pt"),
        (lambda net, file: torch.save(training(net.state_dict()), file), "holds weights alone"),
        (lambda net, file: torch.jit.script(net).save(file), "TorchScript"),
        (lambda net, file: file.write_text("version 1\noid sha256:0"), "is damaged"),
        (lambda net, file: file.write_text(""), "is damaged"),
        (lambda net, file: torch.save(net, file) or file.write_bytes(file.read_bytes()[:2000]), "is damaged"),
    ],
)
def test_a_file_that_cannot_be_the_source_is_refused(trained, tmp_path, save, cure):
    save(trained, tmp_path / "m.pt")
    with pytest.raises(StudyError, match=cure):
        Model("m.pt")


def test_a_function_without_weights_gives_the_same_model_each_time(trained):
    first, state = logits_of(), torch.manual_seed(5).get_state()
    assert np.array_equal(logits_of(), first)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("imports", ["", "def other():\n    import keras\n", "def both():\n    import keras, torch\n"])
def test_a_functions_framework_is_that_of_its_model(trained, tmp_path, imports):
    (tmp_path / "own.py").write_text(f"{imports}build = __import__('net').build")
    torch.save(trained.state_dict(), "best.pt")
    assert_loads(trained, "own.py:build", weights="best.pt")


def test_a_function_must_return_a_model(trained, tmp_path):
    (tmp_path / "net.py").write_text(f"{NET}weights = lambda: build().state_dict()")
    with pytest.raises(StudyError, match=r"must return a keras.Model or a torch.nn.Module, not a OrderedDict"):
        logits_of("net.py:weights")


@pytest.mark.parametrize(
    ("source", "package"),
    [("timm:resnet18", "timm"), ("torchvision.models.resnet50", "torchvision"), ("timm:x", "torch")],
)
def test_a_missing_library_is_named_with_its_command(source, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(StudyError, match=f"Run pip install {package}\\b"):
        Model(source)


def test_a_pytorch_that_reads_files_unsafely_is_refused(trained, monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(StudyError, match=r"torch>=2\.10"):
        logits_of()


STAGES = {"hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 2, 1]}
TRANSFORMERS = {
    "ResNet": (
        {"embedding_size": 8, **STAGES},
        "ConvNext",
        "resnet.encoder.stages.{}",
        ["1", "2.layers.0", "2.layers.1"],
    ),
    "ConvNext": (STAGES, "ConvNext", "convnext.encoder.stages.{}", ["1", "2.layers.0", "2.layers.1"]),
    "ViT": (
        {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "patch_size": 8},
        "ViT",
        "vit.layers.{}",
        [4, 7, 9],
    ),
    "Swin": (
        {"embed_dim": 8, "depths": [2, 2], "num_heads": [2, 2], "window_size": 4},
        "ViT",
        "swin.encoder.layers.{}",
        ["0.blocks.1", "1.blocks.0", "1.blocks.1"],
    ),
}


@pytest.mark.parametrize("family", TRANSFORMERS)
def test_a_model_of_transformers_brings_its_preprocessing_and_names(tmp_path, family):
    import transformers

    keys, processing, pattern, blocks = TRANSFORMERS[family]
    config = getattr(transformers, f"{family}Config")(image_size=32, id2label={0: "sea", 1: "sky"}, **keys)
    net = transformers.AutoModelForImageClassification.from_config(config).eval()
    processor = getattr(transformers, f"{processing}ImageProcessorPil")(size=32, image_std=[0.2, 0.3, 0.4])
    net.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    model = Model(tmp_path, framework="torch")
    assert model.labels == ["sea", "sky"]
    assert model.info.choose_layers(None, "layers") == [pattern.format(block) for block in blocks]

    # The crop leaves an even margin. With an odd one, the library's own two back ends differ by a pixel.
    photo = Image.fromarray(np.random.default_rng(0).integers(256, size=(70, 106, 3), dtype=np.uint8))
    inputs = model.loaded.preprocess(framed(photo, model.info.framing)[None])
    own = processor(photo, return_tensors="pt")["pixel_values"]
    np.testing.assert_allclose(inputs, own.movedim(1, 3), atol=1.01 / 255 / 0.2)  # one level of brightness
    logits = model.loaded.run(own.movedim(1, 3).numpy(), [], np.zeros((1, 0), np.int32), "logit", True).logits
    np.testing.assert_allclose(logits, net(own).logits.detach(), atol=1e-5)


def test_a_backbone_of_transformers_does_not_get_a_random_head(tmp_path):
    import transformers

    transformers.ViTModel(transformers.ViTConfig(image_size=32, **TRANSFORMERS["ViT"][0])).save_pretrained(tmp_path)
    with pytest.raises(StudyError, match=r"no trained classifier head.* classifier.bias"):
        Model(tmp_path, framework="torch")


def test_a_weight_that_two_layers_share_may_be_saved_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = NET.replace("nn.ReLU(),", "*[nn.Conv2d(2, 2, 1)] * 2,")
    (tmp_path / "net.py").write_text(code)
    exec(code, names := {})
    safetensors.torch.save_model(net := names["build"]().eval(), "tied.safetensors")
    assert isinstance(net[3], nn.Conv2d)
    assert_loads(net, weights="tied.safetensors")
