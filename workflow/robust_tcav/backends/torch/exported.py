"""A file of torch.export as a module whose layers have their old names."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.export.passes import move_to_device_pass

from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.plain_export import PATH, plain_copy
from robust_tcav.core.messages import StudyError


class LayerMark(nn.Module):  # type: ignore[misc]
    """Stands where a module's output was, so that a hook can reach it."""

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor


def read_exported(path: Path, spec: NetworkSpec) -> tuple[nn.Module, SourceDefaults]:
    program = torch.export.load(path if spec.trusted else plain_copy(path))
    # The graph names a device wherever it makes a tensor, so moving the weights alone would not do.
    gpus = torch.cuda.device_count()
    number = spec.gpu_among(gpus, "PyTorch") if gpus else None
    program = move_to_device_pass(program, "cpu" if number is None else f"cuda:{number}")
    inputs = [
        node.meta["val"].shape for node in program.graph.nodes if node.name in program.graph_signature.user_inputs
    ]
    if len(inputs) != 1 or len(inputs[0]) < 2 or isinstance(inputs[0][0], int):
        raise StudyError(
            f"{path} must take one batch of images, of any length. Export it with "
            "dynamic_shapes=({0: torch.export.Dim.DYNAMIC},), from an example of two images."
        )
    sides = tuple(inputs[0][2:] or inputs[0][1:])  # a vector's size is its length
    fixed_sides = sides if all(isinstance(side, int) for side in sides) else None
    if fixed_sides and (size := spec.sides(len(fixed_sides))) not in ((), fixed_sides):
        raise StudyError(f"size is {list(size)}, but the model takes only {list(fixed_sides)}. Remove size.")
    return _with_layers(program.module(check_guards=False)), SourceDefaults(size=fixed_sides)


def _with_layers(flat: Any) -> nn.Module:
    """The file has one flat graph, but each operation notes the calls of modules that it ran in."""
    graph = flat.graph
    calls = defaultdict[tuple[str, str], list[Any]](list)
    for node in (node for node in graph.nodes if node.op == "call_function"):
        for call, (path, _) in reversed(node.meta.get("nn_module_stack", {}).items()):
            if path and re.fullmatch(PATH, path) and not path.startswith("_empty_nn_module_stack"):
                calls[call, path].append(node)
    latest: dict[Any, Any] = {}  # by operation: its mark for the outermost module so far
    for (_, path), nodes in sorted(calls.items(), key=lambda call: (len(call[1]), -call[0][1].count("."))):
        inside = {*nodes, *(mark for node in nodes for mark in latest.get(node, ()))}
        ends = {node: [node, *latest.get(node, ())][-1] for node in nodes if torch.is_tensor(node.meta.get("val"))}
        if leaving := [node for node, end in ends.items() if end.users.keys() - inside]:
            end = ends[leaving[-1]]
            _place_mark(flat, path)
            with graph.inserting_after(end):
                mark = graph.call_module(path, (end,))
            for user in end.users.keys() - inside - {mark}:
                user.replace_input_with(end, mark)
            latest.setdefault(leaving[-1], []).append(mark)
    return torch.fx.GraphModule(flat, graph, "ExportedModel")  # which, unlike `flat`, allows eval()


def _place_mark(module: nn.Module, path: str) -> None:
    """The plain modules that hold the weights become the marks, and so keep their names."""
    for name in path.split("."):
        if not hasattr(module, name):
            module.add_module(name, nn.Module())
        module = getattr(module, name)
    module.__class__ = LayerMark
