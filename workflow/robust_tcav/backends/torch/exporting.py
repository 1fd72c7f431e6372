"""Writing a module as a file of torch.export, perhaps with a projection built in after one layer."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from torch import nn
from torch.export.passes import move_to_device_pass
from torch.fx import traceback

from robust_tcav.backends.info import erasure_name
from robust_tcav.backends.input_record import MEMBER, InputRecord
from robust_tcav.backends.projection import Projection
from robust_tcav.backends.torch.exported import LayerMark
from robust_tcav.backends.torch.heads import as_plain
from robust_tcav.backends.torch.taps import Output, Tap, tapped

ERASING = "robust_tcav_erasing"  # marks the projection's operations


def export(
    model: nn.Module,
    images: torch.Tensor,
    layer: str,
    tap: Tap,
    projection: Projection | None,
    path: Path,
    record: InputRecord,
) -> None:
    """The batch may have any size. The height and width are those of `images`."""
    name = erasure_name(layer, dict(model.named_modules()))
    buffers = (
        {f"{name.replace('.', '_')}_{key}": array for key, array in vars(projection).items()} if projection else {}
    )

    def erase(output: Output, tensor: torch.Tensor) -> torch.Tensor:
        if output != tap.output or not buffers:
            return tensor
        with traceback.annotate({ERASING: True}):
            centre, patterns, weights = (getattr(model, key) for key in buffers)
            places = tensor.movedim(tap.order[-1], -1)
            change = ((places - centre) @ weights.T @ patterns).movedim(-1, tap.order[-1])
            return tensor - change

    with ExitStack() as hooks, traceback.preserve_node_meta():
        for key, array in buffers.items():
            model.register_buffer(key, torch.tensor(array, dtype=images.dtype, device=images.device))
            hooks.callback(delattr, model, key)
        hooks.enter_context(model.register_forward_hook(_as_plain))
        for module in model.modules():
            if isinstance(module, nn.Identity | LayerMark):  # without an operation, it would vanish as a layer
                hooks.enter_context(module.register_forward_hook(_with_operation))
        hooks.enter_context(tapped({tap.output.path: model.get_submodule(tap.output.path)}, erase))
        # A block of no_grad would become a graph within the graph, which is no plain form and hides its layers.
        hooks.enter_context(patch.object(torch._C, "_set_grad_enabled"))  # noqa: SLF001
        program = torch.export.export(model, (images,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    program = move_to_device_pass(program, "cpu")
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # it has the paths of this machine
        if ERASING in node.meta.pop("custom", {}) and (modules := node.meta.get("nn_module_stack")):
            # The hook ran inside the layer's module. As a module of its own, it leaves that layer's output as it was.
            node.meta["nn_module_stack"] = dict([*list(modules.items())[:-1], (name, (name, "Erasure"))])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No complete tensor")  # of channels_last weights; it concerns only a GPU's
        torch.export.save(program, path, extra_files={MEMBER: record.model_dump_json()})


def _with_operation(_module: nn.Module, _arguments: Any, returned: Any) -> Any:
    return returned.view_as(returned) if torch.is_tensor(returned) else returned


def _as_plain(_module: nn.Module, _arguments: Any, returned: Any) -> Any:
    """A file that named a library's class of outputs would open only beside that library."""
    return as_plain(returned)
