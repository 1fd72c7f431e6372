"""The small job in Captum, with its defaults and an empty cache: python captum_baseline.py PHOTOS

Three concepts and a ring of controls, against ten negative sets of 50, at three layers of ResNet-18, for zebra.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from captum.attr import LayerGradientXActivation
from captum.concept import TCAV, Concept
from captum.concept._utils.data_iterator import dataset_to_dataloader
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.torch import load_file
from torch.nn import functional

ZEBRA, SET_SIZE, SETS = 340, 50, 10
LAYERS = ["taps.layer2_1", "taps.layer3_1", "taps.layer4_0"]


class ResNet18(torch.nn.Module):
    """Run straight from timm's weights. Captum hooks onto modules, so each block's output passes through one."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
        blocks = [f"layer{stack}_{block}" for stack in range(1, 5) for block in range(2)]
        self.taps = torch.nn.ModuleDict({name: torch.nn.ReLU() for name in blocks})

    def convolved(self, x: torch.Tensor, convolution: str, norm: str, stride: int) -> torch.Tensor:
        kernel = self.weights[f"{convolution}.weight"]
        statistics = [self.weights[f"{norm}.{key}"] for key in ("running_mean", "running_var", "weight", "bias")]
        return functional.batch_norm(functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(self.convolved(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for name, tap in self.taps.items():
            block = name.replace("_", ".")
            halves = f"{block}.downsample.0.weight" in self.weights
            branch = self.convolved(x, f"{block}.conv1", f"{block}.bn1", 1 + halves).relu()
            skip = self.convolved(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else x
            x = tap(skip + self.convolved(branch, f"{block}.conv2", f"{block}.bn2", 1))
        return functional.linear(x.mean((2, 3)), self.weights["fc.weight"], self.weights["fc.bias"])


def as_input(file: Path) -> torch.Tensor:
    pixels = np.asarray(ImageOps.fit(Image.open(file).convert("RGB"), (224, 224))) / 255
    return torch.tensor((pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float().permute(2, 0, 1)


def main(photos: Path) -> None:
    pool = sorted((photos / "random").iterdir())
    folders = {name: sorted((photos / name).iterdir())[:SET_SIZE] for name in ("striped", "dotted", "zigzagged")}
    folders |= {f"random{number}": pool[number * SET_SIZE :][:SET_SIZE] for number in range(SETS)}
    sets = []
    for number, (name, files) in enumerate(folders.items()):
        inputs: Any = [as_input(file) for file in files]
        sets.append(Concept(number, name, dataset_to_dataloader(inputs, batch_size=25)))
    concepts, negatives = sets[:-SETS], sets[-SETS:]
    questions = [[concept, negative] for concept in concepts for negative in negatives]
    questions += map(list, zip(negatives, negatives[1:] + negatives[:1], strict=True))
    model, zebras = ResNet18().eval(), torch.stack([as_input(file) for file in sorted((photos / "zebra").iterdir())])
    with tempfile.TemporaryDirectory(dir=".") as cache:
        slopes = LayerGradientXActivation(model, None, multiply_by_inputs=False)
        tcav = TCAV(model, LAYERS, layer_attr_method=slopes, save_path=cache)
        tcav.generate_activations(dict.fromkeys(sets, LAYERS))
        scores = tcav.interpret(zebras.requires_grad_(), questions, target=ZEBRA)
    for layer in LAYERS:
        striped = [float(scores[f"0-{negative.id}"][layer]["sign_count"][0]) for negative in negatives]
        print(f"striped at {layer}: {np.mean(striped):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
