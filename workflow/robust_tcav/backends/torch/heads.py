"""Reaching a model's logits: what enters its last softmax or sigmoid, or else its output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Any

import torch
from torch import nn

from robust_tcav.backends.heads import NEAR_ONE, TINY, Origin, OutputForm, choose_output, form_of, is_map, mixture_in
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.operations import Squashings
from robust_tcav.core.messages import StudyError

# Autograd's names for its nodes.
COPYING = {"Alias", "AsStrided", "Clone", "ToCopy"}  # with channels last, global pooling restrides its result
RESHAPING = COPYING | {"ReshapeAlias", "Select", "Squeeze", "UnsafeView", "Unsqueeze", "View"}
SCALING = {"Add", "Div", "Mul", "Sub"}
POOLING = {"AdaptiveAvgPool2D", "AdaptiveAvgPool3D", "AvgPool2D", "Mean"}
RESIZING = {"Permute", "UpsampleBicubic2D", "UpsampleBilinear2D", "UpsampleNearest2D", "UpsampleTrilinear3D"}
WEIGHING = {"Addmm", "Baddbmm", "Bmm", "Convolution", "Mm", "Mv"}


@dataclass(frozen=True)
class Ending:
    form: OutputForm
    class_axis: int  # of a segmentation
    output: str | None
    squashing: int | None  # which call, counted from the end, takes the logits; None if the model returns them

    def logits(self, model: nn.Module, images: torch.Tensor, predicted: torch.Tensor | None = None) -> torch.Tensor:
        return self.shaped(self._scores(model, images), predicted)

    def predicted(self, model: nn.Module, images: torch.Tensor) -> torch.Tensor | None:
        """Which pixels a segmentation gives to each class."""
        return self._masks(self._at_each_place(self._scores(model, images))) if self.form.is_map else None

    def shaped(self, scores: torch.Tensor, predicted: torch.Tensor | None = None) -> torch.Tensor:
        logits = self._at_each_place(scores)
        if not self.form.is_map:
            return logits
        masks = self._masks(logits) if predicted is None else predicted
        counts = masks.sum(1)
        return ((logits * masks).sum(1) / counts.clamp(min=1)).masked_fill(counts == 0, torch.nan)

    def _scores(self, model: nn.Module, images: torch.Tensor) -> torch.Tensor:
        if self.squashing is None:
            return chosen_output(model(images), self.output)
        with Squashings(self.squashing) as squashings:
            model(images)
        return squashings.calls[0].entered

    def _at_each_place(self, scores: torch.Tensor) -> torch.Tensor:
        form = self.form
        places = (len(scores), -1) if form.is_map else (-1,)
        logits = (scores.movedim(self.class_axis, -1) if form.is_map else scores).reshape(*places, form.units).float()
        if form.are_probabilities:
            logits = (logits + TINY).log() - (
                0 if form.kind == "softmax" else ((1 - logits).clamp(min=0) + NEAR_ONE).log()
            )
        return torch.cat([-logits, logits], -1) if form.kind == "binary" else logits

    def _masks(self, logits: torch.Tensor) -> torch.Tensor:
        if self.form.kind == "sigmoids":
            return logits > 0
        return logits.argmax(2, keepdim=True) == torch.arange(logits.shape[2], device=logits.device)


def find_ending(
    scores: torch.Tensor,
    axis: int,
    sides: Sequence[int],
    squashings: Squashings,
    spec: NetworkSpec,
    is_classifier: bool,
) -> tuple[Ending, torch.Tensor]:
    """From a pass that was watched, in which the scores had their channels on `axis`. It also gives the logits."""
    values = scores.movedim(axis, -1) if is_map(scores.shape[1:]) else scores
    last = _before(scores.grad_fn, RESHAPING)
    calls = dict(enumerate(reversed(squashings.calls), 1))
    ends = (place for place, call in calls.items() if call.node is last and call.entered.numel() == scores.numel())
    place = next(ends, None)
    mixture = None if place else mixture_in(values.float().numpy(force=True), _comes_from_sigmoids(last))
    origin = "weighing" if is_classifier else _origin_of(last)
    form = form_of(values.shape[1:], sides, calls[place].kind if place else None, origin, mixture, spec)
    place = None if form.kind == "regression" else place
    ending = Ending(form, axis, spec.output, place)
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
    if asked is None and "last_hidden_state" in by_name:
        raise StudyError("the model is a backbone, which returns features. Give it with its classifier head.")
    if asked is None and len(by_name) == 2 and _are_one_output(*by_name.values()):
        return next(iter(by_name.values()))
    return choose_output(by_name, {str(index): part for index, part in enumerate(by_name.values())}, asked)


def _are_one_output(first: torch.Tensor, second: torch.Tensor) -> bool:
    """Probabilities and then their logits, as ultralytics returns them."""
    return bool(first.shape == second.shape and first.ndim == 2 and torch.allclose(first, second.softmax(1), atol=1e-3))


def inputs_of(node: Any) -> list[Any]:
    return [earlier for earlier, _ in node.next_functions if earlier is not None]


def _origin_of(last: Any) -> Origin:
    origin = _before(last, RESHAPING | SCALING | RESIZING)
    if _name_of(origin) in ("Softmax", "Sigmoid"):
        return "squashing"
    is_convolutional = _name_of(_before(origin, RESHAPING | POOLING)) == "Convolution"  # a map for each class, pooled
    return "weighing" if is_convolutional or _name_of(origin) in WEIGHING else "other"


def _comes_from_sigmoids(last: Any) -> bool:
    """Whether every way back meets one before it meets any weights, as after averaging or shifting a threshold."""
    waiting = [last]
    for node in waiting:  # which grows on the way
        if _name_of(node) != "Sigmoid":
            if _name_of(node) in WEIGHING or not inputs_of(node):
                return False
            waiting += [earlier for earlier in inputs_of(node) if earlier not in waiting]
    return True


def _before(node: Any, operations: set[str]) -> Any:
    while _name_of(node) in operations:
        node = inputs_of(node)[0]
    return node


def _name_of(node: Any) -> str:
    return type(node).__name__.partition("Backward")[0]
