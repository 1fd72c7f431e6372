"""Which of a model's outputs is asked about, and what kind it is."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from robust_tcav.backends.info import NO_LOGITS
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError, listed, suggest
from robust_tcav.scores.outputs import Head

Origin = Literal["weighing", "squashing", "other"]  # what an output comes from, before any scaling or shift
INCLUDE_HEAD = "Include its classifier head, as include_top=True does in Keras."


def choose_output(by_name: Mapping[str, Any], aliases: Mapping[str, Any], asked: str | None) -> Any:
    """`aliases` has every output under its index, and perhaps under other names."""
    if asked is None and "1" in aliases:
        names = list(by_name)
        raise StudyError(f"the model has {len(names)} outputs: {listed(names)}. Choose one, as in output: {names[0]}.")
    if (output := {**aliases, **by_name}.get(asked or "0")) is None:
        raise StudyError(f"unknown output '{asked}'. {suggest(str(asked), by_name)}")
    return output


def units_of(shape: Sequence[int | None]) -> int:
    """`shape` is that of one image's output."""
    if None in shape or sum(size != 1 for size in shape) > 1:
        raise StudyError(f"the model's output has the shape {tuple(shape)}, not one score per class. {INCLUDE_HEAD}")
    return math.prod(filter(None, shape))


def head_of(ending: str | None, origin: Origin, units: int, spec: NetworkSpec) -> Head:
    """`ending` is "softmax" or "sigmoid" where the model itself ends in one."""
    if ending and spec.head not in (None, ending, "regression"):
        raise StudyError(f"the study says head: {spec.head}, but the model ends in a {ending}. Remove head.")
    kind = spec.head or ending or _unstated_kind(origin, units, spec)
    if (kind, units) == ("softmax", 1):
        raise StudyError("a softmax over one unit is always 1. One unit for two classes needs a sigmoid.")
    if kind == "sigmoid":
        return "binary" if units == 1 else "sigmoids"
    return "softmax" if kind == "softmax" else "regression"


def _unstated_kind(origin: Origin, units: int, spec: NetworkSpec) -> str:
    if units == 1 and spec.output is not None:
        return "regression"
    if units == 1:
        raise StudyError(
            "the model ends in one unit with no sigmoid. Give head: sigmoid if that is the logit of label 1, or "
            "head: regression if it is a number to predict."
        )
    if origin == "squashing":
        raise StudyError(NO_LOGITS)
    if origin == "other":
        raise StudyError(
            f"the model seems to have no classifier head: its {units} outputs do not come straight from a Dense or "
            f"Linear layer. {INCLUDE_HEAD} If they are logits or numbers to predict, say so with head: softmax, "
            "sigmoid or regression."
        )
    return "softmax"
