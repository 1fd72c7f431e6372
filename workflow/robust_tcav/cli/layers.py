"""Listing a model's layers."""

import math
from pathlib import Path
from typing import Any

from robust_tcav.backends.info import ModelInfo
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.core.settings import checked
from robust_tcav.pipeline.identity import ModelIdentity
from robust_tcav.study.reading import read_keys

HEADS = {
    "softmax": "{} classes",
    "binary": "one sigmoid: label 1 is its class, and 0 the other",
    "sigmoids": "{} independent sigmoids",
    "regression": "{} predicted number(s)",
    "segmentation": "{} classes at each pixel",
}


def list_layers(given: str, model: str | None, overrides: dict[str, Any]) -> str:
    """`given` is a source, or a study, of which only the models need be right."""
    folder = Path()
    entries = {Path(given).name: given}
    if given.lower().endswith((".yaml", ".yml")):
        folder = Path(given).parent
        entries = read_keys(Path(given)).get("models") or {}
        if not isinstance(entries, dict) or not entries:
            raise StudyError(f"{given} has no models. Add one, or give a model's source instead of the study.")
        if model is not None and model not in entries:
            raise StudyError(f"{given} has no model '{model}'. {suggest(model, entries)}")
    return "\n\n".join(
        _listing(name, keys, folder, overrides) for name, keys in entries.items() if model in (None, name)
    )


def _listing(name: str, keys: Any, folder: Path, overrides: dict[str, Any]) -> str:
    keys = keys if isinstance(keys, dict) else {"source": keys}
    if "train" in keys:
        return f"{name}: a small network that the study trains, with the layers conv1 to conv4."
    keys = {key: value for key, value in keys.items() if key in NetworkSpec.model_fields} | overrides
    spec = checked(NetworkSpec, keys, f"models.{name}", folder)
    return _table(name, ModelIdentity(name, spec).request().info())


def _table(name: str, info: ModelInfo) -> str:
    rows = [("", "layer", "shape", "values", "")]
    for layer in info.layers:
        size = "" if layer.unusable else f"{abs(math.prod(layer.shape)):,}"
        remark = "suggested" if layer.suggested else f"cannot be used: {layer.unusable}" if layer.unusable else ""
        rows.append(("*" * layer.suggested, layer.name, " × ".join(map(str, layer.shape)), size, remark))
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    lines = [
        f"{mark:1} {layer:{widths[1]}}  {shape:{widths[2]}}  {size:>{widths[3]}}  {remark}".rstrip()
        for mark, layer, shape, size, remark in rows
    ]
    suggested = ", ".join(layer.name for layer in info.layers if layer.suggested)
    title = f"{name}: input {' × '.join(map(str, info.input_shape))}; {HEADS[info.head].format(info.class_count)}"
    ending = f"A study without `layers` takes those marked *: [{suggested}]" if suggested else "None stands out."
    return "\n".join([title, *lines, ending])
