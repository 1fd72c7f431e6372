"""A file of torch.export as a module whose layers have their old names.

torch.export.load would unpickle parts of the file and evaluate others. So unless the study trusts the file, it gets a
copy that holds only what is known to be data.
"""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn

from robust_tcav.backends.own_code import holds_code
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError

NAME = re.compile(r"[\w.@+ -]*")
DATA = re.compile(r"data/(weights/weight|constants/tensor)_\d+|archive_(format|version)|byteorder|\.data/\w+")
DESCRIPTIONS = re.compile(r"models/model\.json|data/(weights|constants)/model_\w+_config\.json")
UNNEEDED = re.compile(r"extra/.*|data/sample_inputs/model\.pt")
TEXTS = {
    "target": re.compile(
        r"torch\.ops\.aten\.(?!from_file|save|_print|_)\w+\.\w+|torch\.ops\.aten\._(assert|unsafe|to_copy|softmax|"
        r"native_batch|adaptive|scaled_dot|native_multi|transformer|upsample|weight_norm|_and__|_or__)\w*\.\w+|"
        r"_operator\.(getitem|add|sub|mul|floordiv|mod|eq|ne|[gl][et])"
    ),
    "expr_str": re.compile(
        r"([\d (),=-]|'[su]\d+'|\b(True|positive|nonnegative|integer|Symbol|Integer|Add|Mul|FloorDiv|Mod|Max|Min)\b)*"
    ),
    "as_string": re.compile(r"[\w.,> -]*"),
}
CONTAINERS = (None, "builtins.tuple", "builtins.list", "builtins.dict")


class LayerMark(nn.Module):  # type: ignore[misc]
    """Stands where a module's output was, so that a hook can reach it."""

    def forward(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor


def read_exported(path: Path, spec: NetworkSpec) -> tuple[nn.Module, SourceDefaults]:
    program = torch.export.load(path if spec.trusted else _data_of(path))
    inputs = [
        node.meta["val"].shape for node in program.graph.nodes if node.name in program.graph_signature.user_inputs
    ]
    if len(inputs) != 1 or len(inputs[0]) < 2 or isinstance(inputs[0][0], int):
        raise StudyError(
            f"{path} must take one batch of images, of any length. Export it with "
            "dynamic_shapes=({0: torch.export.Dim.DYNAMIC},), from an example of two images."
        )
    sides = tuple(inputs[0][2:] or inputs[0][1:])  # a vector's size is its length
    own = sides if all(isinstance(side, int) for side in sides) else None
    if own and (size := spec.sides(len(own))) not in ((), own):
        raise StudyError(f"size is {list(size)}, but the model takes only {list(own)}. Remove size.")
    return _with_layers(program.module(check_guards=False)), SourceDefaults(size=own)


def _with_layers(flat: Any) -> nn.Module:
    """The file has one flat graph, but each operation notes the calls of modules that it ran in."""
    graph, calls = flat.graph, defaultdict[tuple[str, str], list[Any]](list)
    for node in (node for node in graph.nodes if node.op == "call_function"):
        for call, (path, _) in reversed(node.meta.get("nn_module_stack", {}).items()):
            if path and NAME.fullmatch(path) and not path.startswith("_empty_nn_module_stack"):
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


def _data_of(path: Path) -> io.BytesIO:
    with zipfile.ZipFile(path) as archive, zipfile.ZipFile(content := io.BytesIO(), "w") as copy:
        for name in archive.namelist():
            if DATA.fullmatch(inner := name.partition("/")[2]):
                copy.writestr(f"model/{inner}", archive.read(name))
            elif DESCRIPTIONS.fullmatch(inner):
                description = json.loads(archive.read(name), object_hook=_without_notes)
                if code := next(_code_in(description), None):
                    raise StudyError(holds_code(path, code[:80]))
                copy.writestr(f"model/{inner}", json.dumps(description))
            elif not UNNEEDED.fullmatch(inner):
                raise StudyError(holds_code(path, name))
        copy.writestr("model/data/sample_inputs/model.pt", b"")
    content.seek(0)
    return content


def _without_notes(keys: dict[str, Any]) -> dict[str, Any]:
    if isinstance(notes := keys.get("metadata"), dict):
        keys["metadata"] = {key: notes[key] for key in notes.keys() & {"nn_module_stack"}}
    return keys | {"guards_code": []} if "guards_code" in keys else keys


def _code_in(value: Any, key: str = "") -> Iterator[str]:
    """Names reach the Python source that PyTorch writes for the graph, so they must be plain too."""
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _code_in(name)
            yield from _code_in(part, name)
        if value.get("use_pickle") or ("children_spec" in value and value.get("type") not in CONTAINERS):
            yield value.get("type") or "a pickled object"
    elif isinstance(value, list):
        for part in value:
            yield from _code_in(part, key)
    elif isinstance(value, str) and key in ("in_spec", "out_spec", "context"):
        yield from _code_in(json.loads(value))
    elif isinstance(value, str) and key != "nn_module_stack" and not TEXTS.get(key, NAME).fullmatch(value):
        yield value
