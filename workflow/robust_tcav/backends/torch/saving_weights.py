"""A repaired module's weights as a file that the original's code loads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from robust_tcav.backends.repair_mark import MARK, add_mark
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.checkpoints import Checkpoint, Weights


def write_weights(original: nn.Module, repaired: nn.Module, spec: NetworkSpec, path: Path) -> None:
    """A checkpoint keeps its keys, its nesting and its precision. Any other source gives a state_dict."""
    weights = _tuned_weights(original, repaired)
    is_safetensors = path.suffix.lower() == ".safetensors"
    content: Any = weights
    if spec.weights_file and (spec.weights_file.suffix.lower() == ".safetensors") == is_safetensors:
        content = Checkpoint(spec).holding(weights) or weights
    if is_safetensors:
        safetensors.torch.save_file(content, path, {"format": "pt", MARK: getattr(repaired, MARK)})
    else:
        torch.save(content, path)
        add_mark(path, getattr(repaired, MARK))


def _tuned_weights(original: nn.Module, repaired: nn.Module) -> Weights:
    """An exported module lacks the weights that it does not use, and has a tied weight under only one of its keys."""
    own: Mapping[str, torch.Tensor] = original.state_dict(keep_vars=True)
    tuned = {id(own[key]): tensor for key, tensor in repaired.state_dict().items() if key in own}
    return {
        key: tuned.get(id(tensor), tensor).detach().to("cpu", tensor.dtype).contiguous().clone()
        for key, tensor in own.items()
    }
