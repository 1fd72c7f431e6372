"""A pretrained ResNet-18 whose weights are parameters, as a repair needs, and a plain loop that trains it."""

from collections.abc import Callable

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

LAYERS = ["layer2.1", "layer3.0", "layer4.0"]  # the defaults for a ResNet-18
BATCH = 32


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        halving = [nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs)] if stride > 1 else []
        self.downsample = nn.Sequential(*halving)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (self.downsample(x) + self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))).relu()


class ResNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        for number, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
            self.add_module(f"layer{number}", nn.Sequential(Block(inputs, outputs), Block(outputs, outputs)))
        self.fc = nn.Linear(512, 1000)
        self.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
        self.fc = nn.Linear(512, classes)
        self.eval().to(memory_format=torch.channels_last)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.last_stack(self.first_stacks(x))

    def first_stacks(self, x: torch.Tensor) -> torch.Tensor:
        stem = nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        return self.layer3(self.layer2(self.layer1(stem)))

    def last_stack(self, x: torch.Tensor) -> torch.Tensor:
        return self.fc(self.layer4(x).mean((2, 3)))


def train(
    rates: dict[nn.Module, float], logits_of: Callable[[torch.Tensor], torch.Tensor], labels: torch.Tensor, steps: int
) -> None:
    """Only the modules in `rates` learn. `logits_of` takes the numbers of a batch's images."""
    groups = [{"params": list(module.requires_grad_().parameters())} for module in rates]
    optimiser = torch.optim.Adam(groups, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, list(rates.values()), total_steps=steps)
    epochs = steps * BATCH // len(labels) + 1
    order = torch.cat([torch.randperm(len(labels)) for _ in range(epochs)])
    for batch in order.split(BATCH)[:steps]:
        optimiser.zero_grad()
        nn.functional.cross_entropy(logits_of(batch), labels[batch]).backward()
        optimiser.step()
        schedule.step()
    for module in rates:
        module.requires_grad_(False).zero_grad()
