"""Finding a model's weights in a file, under whatever keys and prefixes training left them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.libraries import under_current_names
from robust_tcav.backends.torch.pickles import read_saved
from robust_tcav.core.messages import StudyError, counted, listed, suggest

WRAPPERS = {"module", "_orig_mod"}  # DataParallel and torch.compile add these to the keys
# Lightning saves a loss's own tensors beside the model's, and AveragedModel its count.
TRAINING_ONLY = re.compile(r"(\w*_)?(loss|criterion)\w*\.(pos_)?weight$|n_averaged$")
MOST_NESTING = 3
WEIGHTS_ALONE = """{file} holds weights alone, not the model's code. Write a function that builds the model:

    # net.py
    import torchvision

    def build():
        return torchvision.models.resnet18(num_classes=2)   # or your own nn.Module

Then give source: net.py:build and weights: {file}. The source may also be timm:NAME or torchvision.models.NAME."""

Weights = dict[str, torch.Tensor]


def read_whole_model(path: Path, trusted: bool) -> nn.Module:
    saved = read_saved(path, trusted)
    parts = saved.values() if isinstance(saved, Mapping) else [saved]
    if len(models := [part for part in parts if isinstance(part, nn.Module)]) > 1:
        raise StudyError(f"{path} holds several modules. Return the right one from a function: file.py:function.")
    if not models:
        raise StudyError(WEIGHTS_ALONE.format(file=path.name))
    return models[0]


class Match(NamedTuple):
    """A file's weights for one model."""

    place: str  # in the file, as weights_key would give it
    weights: Weights  # under the model's own keys
    beside: list[str]  # the other keys of their dictionary


class Checkpoint:
    def __init__(self, spec: NetworkSpec) -> None:
        self._path = Path(spec.weights or "")
        self._saved = read_saved(self._path, spec.trusted)
        self._dictionaries = dict(_dictionaries_in(self._saved))
        if not self._dictionaries:
            raise StudyError(f"{self._path} holds no weights. Save them with torch.save(model.state_dict(), FILE).")
        if spec.weights_key is not None:
            self._keep_only(spec.weights_key)

    def other_class_count(self, model: nn.Module) -> int | None:
        """Where the weights differ from the model's only in one number of rows."""
        model_weights = model.state_dict()
        shapes = [
            (tensor.shape, model_weights[key].shape)
            for key, tensor in self._match(model_weights).weights.items()
            if key in model_weights
        ]
        rows = {theirs[0] if theirs and theirs[1:] == ours[1:] else None for theirs, ours in shapes if theirs != ours}
        return rows.pop() if len(rows) == 1 else None

    def load_into(self, model: nn.Module) -> None:
        model_weights = model.state_dict(keep_vars=True)
        place, weights, beside = self._match(model_weights)
        if model_weights.keys() - weights:
            weights = under_current_names(model, weights)
        if model_weights.keys() - weights and any(".lora_" in key for key in (*weights, *beside)):
            raise StudyError(f"{self._path.name} holds a LoRA adapter that the model lacks. Give its folder as source.")
        unfit = [key for key in model_weights if key in weights and not _fits(weights[key], model_weights[key])]
        missing, extra = model.load_state_dict({key: weights[key] for key in weights if key not in unfit}, strict=False)
        given = {
            id(model_weights[key]) for key in weights if key in model_weights
        }  # a tied weight may be saved under one of its keys
        faults = {
            "missing": [key for key in missing if id(model_weights[key]) not in given],
            "extra": [key for key in (*extra, *beside) if not TRAINING_ONLY.match(key)],
            "wrongly shaped": [
                f"{key} ({list(weights[key].shape)}, not {list(model_weights[key].shape)})" for key in unfit
            ],
        }
        if found := [f"{counted(len(keys), f'{fault} key')}: {listed(keys)}" for fault, keys in faults.items() if keys]:
            part = f", or load only one part with weights_key: {place}" if beside and not (missing or extra) else ""
            raise StudyError(
                f"{self._path.name} does not fit the model. It has {'; '.join(found)}. Build the model as it was "
                f"trained{part}."
            )

    def holding(self, weights: Weights) -> Any:
        """The file's tensors in its own layout, with these in the model's place. None if they lie in another form."""
        found = self._match(weights).weights
        tensors = {id(found[key]): tensor for key, tensor in weights.items() if key in found}
        if len(tensors) < len(weights) or not _leads_to(self._saved, tensors):
            return None
        return _replaced(self._saved, tensors)

    def _keep_only(self, place: str) -> None:
        """The place is first taken as written, since it may itself be called module, like a wrapper."""
        start = f"{place.rstrip('.')}."
        full_keys = [home + key for home, weights in self._dictionaries.items() for key in weights]
        as_written = {key for key in full_keys if key.startswith(start)}
        kept = as_written or {key for key in full_keys if _plain(key).startswith(_plain(start))}
        if not kept:
            paths = [key.split(".") for key in full_keys]
            places = dict.fromkeys(".".join(path[:depth]) for depth in (1, 2) for path in paths if len(path) > depth)
            raise StudyError(f"weights_key: {self._path.name} has no '{place}'. {suggest(place, places)}")
        inside = {
            home: {key: tensor for key, tensor in weights.items() if home + key in kept}
            for home, weights in self._dictionaries.items()
        }
        self._dictionaries = {home: weights for home, weights in inside.items() if weights}

    def _match(self, model_weights: Weights) -> Match:
        """By the dictionary and the prefix under which most of the model's keys are found."""
        own_keys = _by_plain_key(model_weights)
        votes = Counter[tuple[str, str]]()
        for home, weights in self._dictionaries.items():
            for key, saved_key in _by_plain_key(weights).items():
                for start in (0, *(dot.end() for dot in re.finditer(r"\.", key))):
                    if key[start:] in own_keys:
                        votes[home, key[:start]] += 1 + _fits(weights[saved_key], model_weights[own_keys[key[start:]]])
        largest = max(self._dictionaries, key=lambda home: len(self._dictionaries[home]))
        best = [place for place, count in votes.items() if count == max(votes.values())] or [(largest, "")]
        first, *others = matches = [self._under(home, prefix, own_keys) for home, prefix in best]
        is_whole = len(first.weights.keys() & model_weights.keys()) > len(model_weights) / 2
        if is_whole and not all(_are_equal(first.weights, other.weights) for other in others):
            raise StudyError(
                f"{self._path.name} holds several sets of weights for the model: "
                f"{listed([match.place for match in matches])}. Choose one, as in weights_key: {first.place}."
            )
        return first

    def _under(self, home: str, prefix: str, own_keys: dict[str, str]) -> Match:
        saved = self._dictionaries[home]
        match = Match(f"{home}{prefix}".rstrip("."), {}, [])
        for key, saved_key in _by_plain_key(saved).items():
            if key.startswith(prefix):
                match.weights[own_keys.get(key := key.removeprefix(prefix), key)] = saved[saved_key]
            else:
                match.beside.append(saved_key)
        return match


def _dictionaries_in(saved: Any, home: str = "") -> Iterator[tuple[str, Weights]]:
    """Each dictionary of tensors, with the keys that lead to it."""
    saved = saved.state_dict() if isinstance(saved, nn.Module) else saved
    if isinstance(saved, Mapping) and home.count(".") <= MOST_NESTING:
        parts = {key: part for key, part in saved.items() if isinstance(key, str)}
        if weights := {key: part for key, part in parts.items() if torch.is_tensor(part)}:
            yield home, weights
        for key, part in parts.items():
            yield from _dictionaries_in(part, f"{home}{key}.")


def _replaced(saved: Any, tensors: Mapping[int, torch.Tensor]) -> Any:
    """Only the dictionaries that lead to one of `tensors` are kept. An optimiser's state would no longer fit."""
    if torch.is_tensor(saved):
        return tensors.get(id(saved), saved).to(saved.dtype)
    return {
        key: _replaced(part, tensors)
        for key, part in (saved.items() if isinstance(saved, Mapping) else ())
        if torch.is_tensor(part) or _leads_to(part, tensors)
    }


def _leads_to(saved: Any, tensors: Mapping[int, torch.Tensor]) -> bool:
    return id(saved) in tensors or (
        isinstance(saved, Mapping) and any(_leads_to(part, tensors) for part in saved.values())
    )


def _plain(key: str) -> str:
    return ".".join(part for part in key.split(".") if part not in WRAPPERS)


def _by_plain_key(keys: Collection[str]) -> dict[str, str]:
    """Unless a layer's own name looks like a wrapper's, and two keys would become one."""
    plain = {_plain(key): key for key in keys}
    return plain if len(plain) == len(keys) else {key: key for key in keys}


def _fits(saved: torch.Tensor, in_model: torch.Tensor) -> bool:
    return bool(nn.parameter.is_lazy(in_model) or saved.shape == in_model.shape)


def _are_equal(one: Weights, other: Weights) -> bool:
    return one.keys() == other.keys() and all(torch.equal(one[key], other[key]) for key in one)
