"""Taking each batch normalisation into the convolution before it, which saves a tenth of a pass on a CPU.

It works on the calls, so the module stays as it is.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch

from robust_tcav.backends.torch.heads import inputs_of
from robust_tcav.backends.torch.operations import Watcher

NORM_KEYS = ("input", "running_mean", "running_var", "weight", "bias", "training", "momentum", "eps")


class Folding(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self._convolutions: dict[int, tuple[torch.Tensor, ...]] = {}  # by weight: itself, and the new weight and bias
        self._means: dict[int, torch.Tensor] = {}  # of the normalisations that are left out

    def __bool__(self) -> bool:
        return bool(self._means)

    def add(self, weight: torch.Tensor, bias: torch.Tensor | None, norm: dict[str, Any]) -> None:
        def given(value: torch.Tensor | None, default: float) -> Any:
            return default if value is None else value.detach().double()

        scale = given(norm.get("weight"), 1) / (norm["running_var"].double() + norm.get("eps", 1e-5)).sqrt()
        shift = (given(bias, 0) - norm["running_mean"].double()) * scale + given(norm.get("bias"), 0)
        kernel = (weight.detach() * scale[:, None, None, None]).to(weight.dtype, memory_format=torch.channels_last)
        self._convolutions[id(weight)] = weight, kernel, shift.to(weight.dtype)
        self._means[id(norm["running_mean"])] = norm["running_mean"]

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if name == "conv2d" and len(args) > 2 and (folded := self._convolutions.get(id(args[1]))):
            return function(args[0], *folded[1:], *args[3:], **kwargs)
        if name == "batch_norm" and len(args) > 1 and id(args[1]) in self._means:
            return args[0]
        return function(*args, **kwargs)


class _Calls(Watcher):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions: dict[Any, Sequence[Any]] = {}  # by autograd's node
        self.norms: list[tuple[Any, dict[str, Any]]] = []  # each with the node of its input
        self.uses = Counter[int]()

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = function(*args, **kwargs)
        if name in ("conv2d", "batch_norm") and len(args) > 2:
            self.uses[id(args[1])] += 1
            if name == "conv2d":
                self.convolutions[result.grad_fn] = args
            elif function is torch.nn.functional.batch_norm:
                self.norms.append((args[0].grad_fn, dict(zip(NORM_KEYS, args, strict=False)) | kwargs))
        return result


def folding_of(logits_of: Callable[[torch.Tensor], torch.Tensor], images: torch.Tensor) -> Folding:
    """Of the convolutions whose result goes to a normalisation and nowhere else."""
    with _Calls() as calls:
        waiting = [logits_of(images.requires_grad_().clone()).grad_fn]
    consumers = Counter[Any]()
    folding = Folding()
    for node in waiting:  # which grows on the way
        for earlier in inputs_of(node):
            if earlier not in consumers:
                waiting.append(earlier)
            consumers[earlier] += 1
    for node, norm in calls.norms:
        if consumers[node] == 1 and node in calls.convolutions and norm["running_mean"] is not None:
            _, weight, bias, *_ = calls.convolutions[node]
            if calls.uses[id(weight)] == calls.uses[id(norm["running_mean"])] == 1 and not norm.get("training"):
                folding.add(weight, bias, norm)
    return folding
