"""Watching the operations of a forward pass, also those that no module stands for, such as F.relu."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

SQUASHING = {"softmax": "softmax", "log_softmax": "softmax", "sigmoid": "sigmoid", "expit": "sigmoid"}
RECURRENT = {"lstm", "gru", "rnn_tanh", "rnn_relu"}
PERMUTING = {"permute", "transpose", "movedim", "moveaxis", "swapaxes", "swapdims"}


class Watcher(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "").removeprefix("special_").partition(".")[0]  # exported: relu.default
        return self.watch(name, function, args, kwargs or {})

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


class GradientsOn(Watcher):
    """A model may freeze its backbone with torch.no_grad(). The class still depends on those operations."""

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        torch.set_grad_enabled(True)
        if name not in RECURRENT or not torch.backends.cudnn.enabled:
            return function(*args, **kwargs)
        torch.backends.cudnn.enabled = False  # it has no backward pass for these in eval mode
        try:
            return function(*args, **kwargs)
        finally:
            torch.backends.cudnn.enabled = True


class Squashing(NamedTuple):
    kind: str
    entered: torch.Tensor
    node: Any  # autograd's, of the result


class Squashings(Watcher):
    """The last softmaxes and sigmoids."""

    def __init__(self, kept: int | None = None) -> None:
        super().__init__()
        self.calls = deque[Squashing](maxlen=kept)

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if not (kind := SQUASHING.get(name.rstrip("_"))):
            return function(*args, **kwargs)
        entered = args[0] if args else kwargs["input"]
        entered = entered.clone() if name.endswith("_") else entered
        result = function(*args, **kwargs)
        self.calls.append(Squashing(kind, entered, result.grad_fn))
        return result


class Relus(Watcher):
    """If `guided`, each passes back only positive gradients."""

    def __init__(self, guided: bool) -> None:
        super().__init__()
        self.guided, self.found = guided, False

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = function(*args, **kwargs)
        name = name.rstrip("_")
        is_relu6 = name == "hardtanh" and kwargs.get("min_val", next(iter(args[1:]), -1)) == 0
        if (name in ("relu", "relu6") or is_relu6) and result.requires_grad:
            self.found = True
            if self.guided:
                result.register_hook(torch.relu)
        return result


class ChannelAxes(Watcher):
    """Follows the channels from tensor to tensor. A shape alone cannot tell Swin's 96 × 96 × 96 from ConvNeXt's."""

    def __init__(self, images: torch.Tensor) -> None:
        super().__init__()
        self._axes = WeakIdKeyDictionary({images: 1})

    def of(self, tensor: torch.Tensor) -> int:
        return int(self._axes.get(tensor, 1 if tensor.ndim >= 4 else tensor.ndim - 1))

    def watch(self, name: str, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        result = function(*args, **kwargs)
        if not (torch.is_tensor(result) and result.ndim > 2):
            return result
        given = [part for argument in args for part in (argument if isinstance(argument, list | tuple) else [argument])]
        known = [value for value in given if torch.is_tensor(value) and value in self._axes]
        if re.fullmatch(r"conv(_transpose)?[123]d", name):
            axis = 1
        elif name in PERMUTING and known:
            marked = torch.empty([2 if axis == self._axes[known[0]] else 1 for axis in range(result.ndim)])
            axis = function(marked, *args[1:], **kwargs).shape.index(2)
        else:
            inherited = (_kept_axis(tensor.shape, self._axes[tensor], result.shape) for tensor in known)
            axis = next(filter(None, inherited), result.ndim - 1 if name in ("linear", "layer_norm") else 0)
        if axis:
            self._axes[result] = axis
        return result


def _kept_axis(before: Sequence[int], axis: int, after: Sequence[int]) -> int | None:
    """An operation keeps the channels' axis if it changes only that one, or leaves that one alone."""
    if len(before) == len(after):
        changed = {place for place, (old, new) in enumerate(zip(before, after, strict=True)) if old != new}
        return axis if changed == {axis} or axis not in changed else None
    if axis == len(before) - 1 and before[-1] == after[-1]:
        return len(after) - 1
    return 1 if axis == 1 and before[1] == after[1] else None
