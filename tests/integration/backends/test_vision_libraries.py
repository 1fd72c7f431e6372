"""timm, torchvision and Lightning, against those libraries' own answers. Only the last test downloads weights."""

import numpy as np
import pytest
import torch
from PIL import Image

from projects import REPOSITORY, Project
from robust_tcav import Model, StudyError
from robust_tcav.images.decoding import framed

pytestmark = pytest.mark.vision
PHOTO = Image.fromarray(np.random.default_rng(0).integers(256, size=(375, 501, 3), dtype=np.uint8))
MIDDLE, LATE = (14, 14, 384), (7, 7, 768)  # the third and fourth stage of ConvNeXt and Swin


def logits_of(model, images):
    return model.loaded.run(images.movedim(1, 3).numpy(), [], np.zeros((1, 0), np.int32), "logit", True).logits


def assert_as_its_library(model, net, transform):
    own = transform(PHOTO)[None]
    inputs = model.loaded.preprocess(framed(PHOTO, model.info.framing)[None])
    np.testing.assert_allclose(inputs, own.movedim(1, 3), atol=1.01 / 255 / 0.224)  # one level of brightness
    np.testing.assert_allclose(logits_of(model, own), net.eval()(own).detach(), rtol=1e-3, atol=1e-4)


def test_a_fine_tuned_timm_model(tmp_path):
    import timm

    torch.save((net := timm.create_model("resnet18", num_classes=2)).state_dict(), tmp_path / "best.pt")
    model = Model("timm:resnet18", weights=tmp_path / "best.pt")
    assert (model.info.class_count, model.labels) == (2, None)
    assert_as_its_library(model, net, timm.data.create_transform(**timm.data.resolve_model_data_config(net)))


# Without a margin, our centre crop lies a fraction of a pixel from timm's, which an image of noise would show.
@pytest.mark.parametrize(
    ("mode", "share"), [("center", 0.875), ("squash", 0.875), ("squash", 1), ("border", 0.875), ("border", 1)]
)
def test_each_of_timms_ways_to_crop(monkeypatch, mode, share):
    import timm

    settings = timm.models.get_pretrained_cfg("resnet18.a1_in1k")
    for key, value in {"crop_mode": mode, "crop_pct": share}.items():
        monkeypatch.setattr(timm.models._registry._model_pretrained_cfgs["resnet18.a1_in1k"], key, value)  # noqa: SLF001
    config = timm.data.resolve_data_config(pretrained_cfg=settings.to_dict() | {"crop_mode": mode, "crop_pct": share})
    model = Model("timm:resnet18.a1_in1k", weights="random")
    inputs = model.loaded.preprocess(framed(PHOTO, model.info.framing)[None])
    own = timm.data.create_transform(**config)(PHOTO)[None]
    np.testing.assert_allclose(inputs, own.movedim(1, 3), atol=1.01 / 255 / 0.224)


@pytest.mark.parametrize("name", ["resnet18", "squeezenet1_1"])
def test_a_torchvision_model_from_a_lightning_checkpoint(tmp_path, name):
    import lightning
    from torchvision import models

    class Task(lightning.LightningModule):
        def __init__(self, rate=0.1, folder=tmp_path):
            super().__init__()
            self.save_hyperparameters()
            self.net, self.loss_fn = models.get_model(name, num_classes=2), torch.nn.CrossEntropyLoss(torch.ones(2))

        def training_step(self, batch):
            return self.loss_fn(self.net(batch[0]), batch[1])

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    trainer = lightning.Trainer(max_steps=1, logger=False, default_root_dir=tmp_path, accelerator="cpu")
    trainer.fit(task := Task(), torch.utils.data.DataLoader([(torch.rand(3, 64, 64), n) for n in (0, 1)], 2))
    model = Model(f"torchvision.models.{name}", weights=trainer.checkpoint_callback.best_model_path)
    assert_as_its_library(model, task.net, models.get_model_weights(name).DEFAULT.transforms())


@pytest.mark.parametrize(
    ("source", "shapes"),
    [
        (
            "torchvision.models.resnet18",
            {"layer2.1": (28, 28, 128), "layer3.0": (14, 14, 256), "layer4.0": (7, 7, 512)},
        ),
        ("timm:resnet50", {"layer2.3": (28, 28, 512), "layer3.2": (14, 14, 1024), "layer4.1": (7, 7, 2048)}),
        ("torchvision.models.convnext_tiny", {"features.5.1": MIDDLE, "features.5.4": MIDDLE, "features.7.1": LATE}),
        ("torchvision.models.swin_t", {"features.5.0": MIDDLE, "features.5.3": MIDDLE, "features.7.0": LATE}),
        ("timm:vit_tiny_patch16_224", {f"blocks.{block}": (197, 192) for block in (4, 7, 9)}),
        (
            "timm:swin_tiny_patch4_window7_224",
            {"layers.2.blocks.0": MIDDLE, "layers.2.blocks.3": MIDDLE, "layers.3.blocks.0": LATE},
        ),
        ("timm:efficientnet_b0", {"blocks.3.1": (14, 14, 80), "blocks.4.1": (14, 14, 112), "blocks.5.1": (7, 7, 192)}),
    ],
)
def test_the_default_layers_are_whole_blocks(source, shapes):
    info = Model(source, weights="random").info
    assert {layer: info.shape_of(layer) for layer in info.choose_layers(None, "layers")} == shapes
    assert info.find_label("zebra", info.class_names, "label") == 340


@pytest.mark.parametrize(
    ("source", "keys", "cure"),
    [
        ("timm:resnet_50", {}, "Did you mean 'resnet50'"),
        ("torchvision.models.ResNet50", {}, "Did you mean 'resnet50'"),
        ("torchvision.models.resnet50", {"weights": "imagenet1k_v1"}, "Did you mean 'IMAGENET1K_V1'"),
    ],
)
def test_an_unknown_name_offers_the_nearest(source, keys, cure):
    with pytest.raises(StudyError, match=cure):
        Model(source, **keys)


def test_one_line_for_each_library(tmp_path, monkeypatch):
    import timm
    from torchvision import models

    # timm's weights for the same layers stand in for torchvision's download.
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (cache := tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    weights = timm.create_model("resnet18.a1_in1k", pretrained=True).state_dict()
    torch.save(weights, cache / models.ResNet18_Weights.DEFAULT.url.rpartition("/")[2])

    def first(name, count):
        return {"path": str(REPOSITORY.parent / "shared" / "photos" / name), "count": count}

    sources = {"timm": "timm:resnet50.a1_in1k", "vision": "torchvision.models.resnet18"}
    sources["vit"] = {"source": "hf://google/vit-base-patch16-224", "framework": "torch"}
    study = {"name": "libraries", "models": sources, "classes": {"zebra": first("zebra", 16)}}
    study |= {"concepts": {name: first(name, 30) for name in ("striped", "street")}}
    project = Project(tmp_path, study | {"negatives": {"pool": first("random", 100), "sets": 2}})
    project.snakemake()
    print((project.report / "answers.txt").read_text())
    assert list(project.table("classes")["correct"] >= 14) == [True] * 3
    found = project.table("ranking").query("finding == 'relies'")
    assert list(zip(found["model"], found["concept"], strict=True)) == [(model, "striped") for model in sources]
