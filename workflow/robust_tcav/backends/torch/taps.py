"""Reaching what a model's modules return, through forward hooks."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn


class Output(NamedTuple):
    path: str  # as in named_modules
    call: int  # from 1, for a module that runs several times
    part: Any  # its index or key, where the module returns a tuple or a dictionary


class Tap(NamedTuple):
    """One usable layer."""

    output: Output
    order: tuple[int, ...]  # the permutation that puts images first and channels last
    shape: tuple[int, ...]  # of one image, after that
    is_bottleneck: bool  # no skip connection bypasses it
    has_frames: bool = False  # a clip's frames are folded into the batch, and come first in `shape`

    def arranged(self, tensor: torch.Tensor, images: int) -> torch.Tensor:
        """A model that calls squeeze() drops the axis of a lone image."""
        return (tensor.permute(self.order) if tensor.ndim == len(self.order) else tensor).reshape(images, *self.shape)

    def restored(self, values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
        """A copy with the axes, precision and memory layout of the module's own output."""
        undone = [self.order.index(axis) for axis in range(len(self.order))]
        is_last = like.ndim == 4 and not like.is_contiguous() and like.is_contiguous(memory_format=torch.channels_last)
        layout = torch.channels_last if is_last else torch.contiguous_format
        places = values.reshape(-1, *self.shape[self.has_frames :])
        return places.permute(undone).to(like.dtype).clone(memory_format=layout)


Visit = Callable[[Output, torch.Tensor], torch.Tensor]


@contextmanager
def tapped(modules: Mapping[str, nn.Module], visit: Visit) -> Iterator[None]:
    """For one forward pass, each floating-point tensor that these modules return is replaced by what `visit` gives."""
    calls = Counter[str]()

    def hook(path: str, _module: nn.Module, _arguments: Any, returned: Any) -> Any:
        calls[path] += 1

        def visited(part: Any, value: Any) -> Any:
            is_float = torch.is_tensor(value) and value.is_floating_point()
            return visit(Output(path, calls[path], part), value) if is_float else value

        if isinstance(returned, MutableMapping):
            for key, value in list(returned.items()):
                returned[key] = visited(key, value)
        elif isinstance(returned, tuple | list):
            parts = [visited(index, value) for index, value in enumerate(returned)]
            return getattr(returned, "_make", type(returned))(parts)
        return visited(None, returned)

    with ExitStack() as hooks:
        for path, module in modules.items():
            hooks.enter_context(module.register_forward_hook(partial(hook, path)))
        yield
