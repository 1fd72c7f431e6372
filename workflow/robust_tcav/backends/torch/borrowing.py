"""Running a module in inference mode, in float32 and on the chosen device, and leaving it as it was found."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import torch
from torch import nn

from robust_tcav.backends.torch.feeding import Hook
from robust_tcav.backends.torch.operations import GradientsOn
from robust_tcav.core.messages import StudyError

CPU = torch.device("cpu")


class BorrowedModule:
    """Its tensors are swapped for the time of a pass. A deep copy would fail on some models, and double the others."""

    def __init__(self, module: nn.Module, precision: torch.dtype, tf32: bool, feeder: Hook | None) -> None:
        if any(tensor.is_inference() for tensor in tensors_of(module)):
            raise StudyError(
                "a model built under torch.inference_mode() has no gradients. Build it outside that block."
            )
        self.module = module
        self.precision = precision
        self._tf32 = tf32
        self._feeder = feeder
        self._copies: dict[tuple[int, torch.device], torch.Tensor] = {}

    @contextmanager
    def on(self, device: torch.device, with_gradients: bool) -> Iterator[None]:
        with ExitStack() as undo:
            self._set_arithmetic(undo, device, with_gradients)
            undo.enter_context(self.moved(device))
            if self._feeder:
                undo.enter_context(self.module.register_forward_pre_hook(self._feeder, with_kwargs=True))
            if with_gradients:
                undo.enter_context(GradientsOn())
            yield

    @contextmanager
    def moved(self, device: torch.device) -> Iterator[None]:
        """With PyTorch's arithmetic as it is, since torch.export fails under ours."""
        with ExitStack() as undo:
            tensors = tensors_of(self.module)
            modules = list(self.module.modules())
            for tensor in tensors:
                undo.callback(tensor.requires_grad_, tensor.requires_grad)
            if any(module.training for module in modules):
                for module in modules:
                    undo.callback(setattr, module, "training", module.training)
                for module in _with_usual_train(self.module):  # its own train() may do more than set the flags
                    undo.callback(module.train, module.training)
                    module.train(False)
                for module in modules:
                    module.training = False
            for tensor in tensors:
                tensor.requires_grad_(False)
                self._convert(undo, tensor, device)
            yield

    def _set_arithmetic(self, undo: ExitStack, device: torch.device, with_gradients: bool) -> None:
        undo.enter_context(torch.inference_mode(False))
        undo.enter_context(torch.set_grad_enabled(with_gradients))
        undo.enter_context(torch.autocast(device.type, enabled=False))
        if "torch._dynamo" in sys.modules:  # else nothing is compiled, and its import is slow
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        backends = torch.backends
        on_gpu = "tf32" if self._tf32 else "ieee"
        _allow_tf32_in_cudnn(undo, self._tf32)
        for holder, setting, value in (
            (backends.cuda.matmul, "fp32_precision", on_gpu),
            (backends.cudnn.conv, "fp32_precision", on_gpu),
            (backends.cudnn.rnn, "fp32_precision", on_gpu),
            (backends.mkldnn.matmul, "fp32_precision", "ieee"),
            (backends.cudnn, "deterministic", True),
            (backends.cudnn, "benchmark", False),
        ):
            undo.callback(setattr, holder, setting, getattr(holder, setting))
            setattr(holder, setting, value)

    def _convert(self, undo: ExitStack, tensor: torch.Tensor, device: torch.device) -> None:
        is_widened = tensor.is_floating_point() and self.precision == torch.float32
        dtype = torch.float32 if is_widened else tensor.dtype
        if (tensor.device, tensor.dtype) != (device, dtype):
            if (key := (id(tensor), device)) not in self._copies:
                self._copies[key] = tensor.data.to(device, dtype)
            undo.callback(setattr, tensor, "data", tensor.data)
            tensor.data = self._copies[key]


def _allow_tf32_in_cudnn(undo: ExitStack, is_allowed: bool) -> None:
    """cudnn.flags fails unless this older switch agrees with the newer ones, which setting it overwrites."""
    cudnn = torch.backends.cudnn
    for holder in (cudnn.conv, cudnn.rnn):
        undo.callback(setattr, holder, "fp32_precision", holder.fp32_precision)
    was_allowed = True  # its default, which cannot be read once the user has set the newer ones otherwise
    with suppress(RuntimeError):
        was_allowed = cudnn.allow_tf32
    undo.callback(setattr, cudnn, "allow_tf32", was_allowed)
    cudnn.allow_tf32 = is_allowed


def _with_usual_train(module: nn.Module) -> Iterator[nn.Module]:
    """The outermost modules in which every train() only takes a mode. That of a YOLO object starts a training run."""
    methods = {type(inner).train for inner in module.modules()}
    if all([*inspect.signature(method).parameters][1:2] == ["mode"] for method in methods):
        yield module
    else:
        for child in module.children():
            yield from _with_usual_train(child)


def tensors_of(module: nn.Module) -> list[torch.Tensor]:
    return [tensor for tensor in (*module.parameters(), *module.buffers()) if not nn.parameter.is_lazy(tensor)]
