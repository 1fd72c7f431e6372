"""The PyTorch model that the product and its peers are timed on."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional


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
        return self.after(self.up_to(x, 0), 0)

    def up_to(self, x: torch.Tensor, blocks: int) -> torch.Tensor:
        x = functional.max_pool2d(self.convolved(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        return self.through(x, slice(blocks))

    def after(self, x: torch.Tensor, blocks: int) -> torch.Tensor:
        pooled = self.through(x, slice(blocks, None)).mean((2, 3))
        return functional.linear(pooled, self.weights["fc.weight"], self.weights["fc.bias"])

    def through(self, x: torch.Tensor, blocks: slice) -> torch.Tensor:
        for name, tap in list(self.taps.items())[blocks]:
            block = name.replace("_", ".")
            halves = f"{block}.downsample.0.weight" in self.weights
            branch = self.convolved(x, f"{block}.conv1", f"{block}.bn1", 1 + halves).relu()
            skip = self.convolved(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else x
            x = tap(skip + self.convolved(branch, f"{block}.conv2", f"{block}.bn2", 1))
        return x
