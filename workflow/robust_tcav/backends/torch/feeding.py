"""Giving a module its inputs as it takes them: others beside the image as keywords, or a clip's frames first."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.images.further_inputs import sources_of

Hook = Callable[[nn.Module, tuple[torch.Tensor], Any], Any]  # it runs before the module, and changes its arguments


def frames_first(_module: nn.Module, arguments: tuple[torch.Tensor], keywords: Any) -> Any:
    """For a model of clips that takes clips × frames × channels × height × width."""
    return (arguments[0].transpose(1, 2).contiguous(),), keywords


@dataclass(frozen=True)
class Feeder:
    """A `Hook`."""

    spec: NetworkSpec
    image: str  # its parameter's name
    channels: int
    layout: torch.memory_format
    keeps_axis: bool  # a single value comes as images × 1

    def __call__(self, _module: nn.Module, arguments: tuple[torch.Tensor], _keywords: Any) -> Any:
        [batch] = arguments
        cells = batch.detach().reshape(*batch.shape[:2], -1)[..., 0]
        inputs = {self.image: batch[:, : self.channels].clone(memory_format=self.layout)}
        for name, sources in sources_of(self.spec.inputs).items():
            values = [
                cells.new_full([len(batch)], source) if isinstance(source, float) else cells[:, source]
                for source in sources
            ]
            inputs[name] = torch.stack(values, 1) if self.keeps_axis or len(values) > 1 else values[0].clone()
        return (), inputs


def image_parameter(model: nn.Module, spec: NetworkSpec) -> str:
    parameters = inspect.signature(model.forward).parameters.values()
    named = [
        parameter for parameter in parameters if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    needed = [parameter.name for parameter in named if parameter.default is parameter.empty or parameter is named[0]]
    return spec.check_inputs([parameter.name for parameter in named], needed or ["image"])
