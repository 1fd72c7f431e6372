"""Reaching a model's logits: what enters its last softmax or sigmoid, or else its output."""

from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any

import torch
from torch import nn

from robust_tcav.backends.heads import Origin, choose_output, head_of, units_of
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.operations import Squashings
from robust_tcav.core.messages import StudyError
from robust_tcav.scores.outputs import Head

# Autograd's names for its nodes.
COPYING = {"Alias", "AsStrided", "Clone", "ToCopy"}  # with channels last, global pooling restrides its result
RESHAPING = COPYING | {"ReshapeAlias", "Select", "Squeeze", "UnsafeView", "Unsqueeze", "View"}
SCALING = {"Add", "Div", "Mul", "Sub"}
POOLING = {"AdaptiveAvgPool2D", "AvgPool2D", "Mean"}
WEIGHING = {"Addmm", "Baddbmm", "Bmm", "Convolution", "Mm", "Mv"}


@dataclass(frozen=True)
class Ending:
    head: Head
    units: int
    output: str | None
    squashing: int | None  # which call, counted from the end, takes the logits; None if the model returns them

    def logits(self, model: nn.Module, images: torch.Tensor) -> torch.Tensor:
        if self.squashing is None:
            return self.shaped(chosen_output(model(images), self.output))
        with Squashings(self.squashing) as squashings:
            model(images)
        return self.shaped(squashings.calls[0].entered)

    def shaped(self, scores: torch.Tensor) -> torch.Tensor:
        logits = scores.reshape(-1, self.units).float()
        return torch.cat([-logits, logits], 1) if self.head == "binary" else logits


def find_ending(
    scores: torch.Tensor, squashings: Squashings, spec: NetworkSpec, is_classifier: bool
) -> tuple[Ending, torch.Tensor]:
    """From a pass that was watched. It also gives that pass's logits."""
    units, last = units_of(scores.shape[1:]), _before(scores.grad_fn, RESHAPING)
    calls = dict(enumerate(reversed(squashings.calls), 1))
    ends = (place for place, call in calls.items() if call.node is last and call.entered.numel() == scores.numel())
    place = next(ends, None)
    head = head_of(calls[place].kind if place else None, "weighing" if is_classifier else _origin_of(last), units, spec)
    place = None if head == "regression" else place
    ending = Ending(head, units, spec.output, place)
    return ending, ending.shaped(calls[place].entered if place else scores)


def as_plain(returned: Any) -> Any:
    """A dictionary in place of a mapping, a dataclass or a named tuple."""
    if isinstance(returned, Mapping):
        return dict(returned)
    if hasattr(returned, "_asdict"):
        return dict(zip(type(returned).__match_args__, returned, strict=True))
    return dict(vars(returned)) if is_dataclass(returned) else returned


def chosen_output(returned: Any, asked: str | None) -> torch.Tensor:
    if not isinstance(returned := as_plain(returned), dict):
        returned = dict(enumerate(returned if isinstance(returned, tuple | list) else [returned]))
    if not (by_name := {str(key): part for key, part in returned.items() if torch.is_tensor(part)}):
        raise StudyError("the model returns no tensor. Return its logits, alone or in a tuple or a dictionary.")
    if asked is None and ("logits" in by_name or len(by_name) == 1):
        return by_name.get("logits", next(iter(by_name.values())))
    return choose_output(by_name, {str(index): part for index, part in enumerate(by_name.values())}, asked)


def inputs_of(node: Any) -> list[Any]:
    return [earlier for earlier, _ in node.next_functions if earlier is not None]


def _origin_of(last: Any) -> Origin:
    origin = _before(last, RESHAPING | SCALING)
    if _name_of(origin) in ("Softmax", "LogSoftmax", "Sigmoid"):
        return "squashing"
    is_convolutional = _name_of(_before(origin, RESHAPING | POOLING)) == "Convolution"  # a map for each class, pooled
    return "weighing" if is_convolutional or _name_of(origin) in WEIGHING else "other"


def _before(node: Any, operations: set[str]) -> Any:
    while _name_of(node) in operations:
        node = inputs_of(node)[0]
    return node


def _name_of(node: Any) -> str:
    return type(node).__name__.partition("Backward")[0]
