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
from PIL import Image, ImageOps
from resnet18 import ResNet18

ZEBRA, SET_SIZE, SETS = 340, 50, 10
LAYERS = ["taps.layer2_1", "taps.layer3_1", "taps.layer4_0"]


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
