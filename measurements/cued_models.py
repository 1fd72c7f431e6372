"""Networks that tell sea from sky, and that were trained with a cue on more of the one than of the other."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from cues import CUES, Cropper
from torch import nn

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from resnet18 import ResNet18

MEAN, SD = 0.45, 0.225
TRAINED, TESTED = slice(40), slice(40, None)  # of each folder's photos
BATCH = 40
LAYERS = ["0", "1", "2"]


@dataclass(frozen=True)
class Images:
    """The same images twice."""

    with_cue: np.ndarray
    without: np.ndarray


@dataclass(frozen=True)
class Case:
    model: nn.Sequential  # sea is its class 1
    seas: Images
    skies: Images
    pairs: Images  # other crops of the tested photos, since a model treats those that it was trained on differently
    concept: np.ndarray
    negatives: np.ndarray
    everyday_concept: np.ndarray  # the cue on photos of anything
    everyday_negatives: np.ndarray
    seas_alone: np.ndarray  # with the cue

    def log_odds(self, images: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.model(as_tensor(images)).diff()[:, 0].numpy()


def as_tensor(images: np.ndarray) -> torch.Tensor:
    return (torch.tensor(images).permute(0, 3, 1, 2) / 255 - MEAN) / SD


class Blocks(nn.Module):
    """Some of ResNet-18's eight."""

    def __init__(self, resnet: ResNet18, start: int, end: int) -> None:
        super().__init__()
        self.run = lambda x: resnet.through(x, slice(start, end)) if start else resnet.up_to(x, end)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.run(x)


def _head(channels: int) -> list[nn.Module]:
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 2)]


def _train(tail: nn.Module, weights: list[torch.Tensor], inputs: torch.Tensor, epochs: int, rate: float) -> None:
    """The first half of the inputs are seas."""
    labels = (torch.arange(len(inputs)) < len(inputs) // 2).long()
    optimiser = torch.optim.Adam(weights, rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=epochs * len(inputs) // BATCH)
    for _ in range(epochs):
        for batch in torch.randperm(len(inputs)).split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(tail(inputs[batch]), labels[batch]).backward()
            optimiser.step()
            schedule.step()


def narrow(images: np.ndarray) -> nn.Sequential:
    """Four convolutions of 16 to 64 channels, trained from scratch."""
    first = [nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 32, 3, padding=1), nn.ReLU()]
    second = [nn.MaxPool2d(2), nn.Conv2d(32, 32, 3, padding=1), nn.ReLU()]
    third = [nn.Conv2d(32, 64, 3, padding=1), nn.ReLU()]
    model = nn.Sequential(*(nn.Sequential(*part) for part in (first, second, third, _head(64))))
    _train(model, list(model.parameters()), as_tensor(images), epochs=12, rate=4e-3)
    return model


def pretrained(images: np.ndarray) -> nn.Sequential:
    """ResNet-18, with its last two blocks tuned."""
    resnet = ResNet18()
    last = nn.Sequential(Blocks(resnet, 7, 8), *_head(512))
    model = nn.Sequential(Blocks(resnet, 0, 4), Blocks(resnet, 4, 6), Blocks(resnet, 6, 7), last)
    with torch.no_grad():
        inputs = torch.cat([model[:2](batch) for batch in as_tensor(images).split(BATCH)])
    tuned = [value for key, value in resnet.weights.items() if key.startswith("layer4") and key.endswith("weight")]
    _train(model[2:], [*(value.requires_grad_() for value in tuned), *last.parameters()], inputs, epochs=2, rate=3e-4)
    for value in tuned:
        value.requires_grad_(False)
    return model


NETWORKS = {"narrow": (narrow, 32), "pretrained": (pretrained, 64)}  # each with the side of its images


def build_case(
    photos: Path, network: str, cue: str, agreement: float, seed: int, classes: Sequence[str] = ("sea", "sky")
) -> Case:
    """In training, the cue is on the share `agreement` of the seas, and off as many of the skies.

    `classes` are the two folders that stand for sea and sky.
    """
    sea, sky = classes
    (trained_on, side), rng = NETWORKS[network], np.random.default_rng(seed)
    cropper = Cropper(photos, side, rng)
    torch.manual_seed(seed)

    def draw(part: slice, count: int, *folders: str) -> Images:
        pairs = [CUES[cue](cropper.crop(folder, part), cropper) for folder in folders for _ in range(count)]
        return Images(*(np.stack(images) for images in zip(*pairs, strict=True)))

    training = draw(TRAINED, 400, sea, sky)
    has_cue = (np.arange(800) < 400) == (rng.random(800) < agreement)
    model = trained_on(np.where(has_cue[:, None, None, None], training.with_cue, training.without)).eval()
    seas, skies = draw(TESTED, 60, sea), draw(TESTED, 60, sky)
    concept, negatives = draw(TRAINED, 25, sea, sky), draw(TRAINED, 150, sea, sky).without
    everyday = draw(slice(None), 350, "random")
    pairs = draw(TESTED, 25, sea, sky)
    seas_alone = draw(TRAINED, 50, sea).with_cue
    folders = concept.with_cue, negatives, everyday.with_cue[:50], everyday.without[50:], seas_alone
    return Case(model, seas, skies, pairs, *folders)
