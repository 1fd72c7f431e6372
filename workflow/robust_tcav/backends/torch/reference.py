"""Plain PyTorch, with nothing of ours around it: the networks and loops that the check of a GPU measures against."""

import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from robust_tcav.core.blocks import Pixels, Values

LAYERS = ["stack2", "stack3", "stack4"]
RIDGE = 0.1  # of the features' mean square


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *_normalised(inputs, outputs, 3, stride), nn.ReLU(inplace=True), *_normalised(outputs, outputs, 3, 1)
        )
        self.skip = nn.Sequential(*_normalised(inputs, outputs, 1, stride)) if stride > 1 else nn.Identity()

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.branch(images) + self.skip(images))


def _normalised(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs, momentum=None)]


def random_network(width: int, pixels: Pixels, labels: NDArray[np.int64], seed: int) -> nn.Module:
    """ResNet-18 at a `width` of 64. Only its statistics and its last layer are fitted, to these images."""
    network = nn.Sequential()
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(seed)
        network.add_module("stem", nn.Sequential(*_normalised(3, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)))
        inputs = width
        for number in range(4):
            outputs = width * 2**number
            stack = nn.Sequential(Block(inputs, outputs, 2 if number else 1), Block(outputs, outputs, 1))
            network.add_module(f"stack{number + 1}", stack)
            inputs = outputs
        network.add_module("pool", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()))
        features = network(_as_input(pixels, "cpu"))
        centred = features - features.mean(0)
        scatter = centred.T @ centred
        scatter += RIDGE * scatter.diagonal().mean() * torch.eye(inputs)
        weights = torch.linalg.solve(scatter, centred.T @ (4.0 * torch.tensor(labels) - 2))
        head = nn.Linear(inputs, 2)
        head.weight.copy_(torch.stack([-weights, weights]))
        head.bias.copy_(-head.weight @ features.mean(0))
        network.add_module("head", head)
    return network.eval()


def logits_of_file(file: Path, pixels: Pixels) -> Values:
    """On the CPU, as a program without this package would get them."""
    with torch.no_grad():
        logits: Values = torch.export.load(file).module()(_as_input(pixels, "cpu")).numpy()
    return logits


def bare_loop_seconds(network: nn.Module, batches: Iterable[Pixels], device: str) -> float:
    """To get the layers' activations back from the device, at full precision. It moves the network there."""
    stages = [(name, stage) for name, stage in network.to(device).named_children() if name not in ("pool", "head")]
    start = time.perf_counter()
    with torch.no_grad(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for pixels in batches:
            values = _as_input(pixels, device)
            for name, stage in stages:
                values = stage(values)
                if name in LAYERS:
                    values.cpu()
    return time.perf_counter() - start


def gpu_names() -> list[str]:
    return [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]


def _as_input(pixels: Pixels, device: str) -> torch.Tensor:
    return torch.tensor(pixels, device=device).permute(0, 3, 1, 2) / 255
