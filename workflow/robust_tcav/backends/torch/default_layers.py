"""Which of a model's layers a study takes unless it names others."""

import math
from collections.abc import Mapping
from itertools import pairwise

from torch import nn

from robust_tcav.backends.info import SUGGESTED_DEPTHS, reaching_last_stage
from robust_tcav.backends.torch.taps import Tap

# A layer is not over until the modules of these files of torch.nn have run.
FINISHING = {f"torch.nn.modules.{name}" for name in ("activation", "batchnorm", "instancenorm", "normalization")}
IDLE = (nn.Identity, nn.Dropout, nn.Dropout2d)


def default_layers(taps: Mapping[str, Tap], modules: Mapping[str, nn.Module]) -> set[str]:
    """`taps` are in the order in which their modules finish."""
    blocks = _blocks(taps)
    candidates = blocks if len(blocks) > 1 else _finished_layers(taps, modules)
    if len(candidates) <= len(SUGGESTED_DEPTHS):
        return set(candidates)
    chosen = [math.ceil(depth * len(candidates)) - 1 for depth in SUGGESTED_DEPTHS]
    return {candidates[place] for place in reaching_last_stage(chosen, [taps[name].shape for name in candidates])}


def _blocks(taps: Mapping[str, Tap]) -> list[str]:
    """The repeated units with a skip connection or branches inside, such as a residual or a transformer block."""
    around_bypassed = {path for tap in taps.values() if not tap.is_bottleneck for path in _around(tap)}
    units = {
        name: tap
        for name, tap in taps.items()
        if tap.is_bottleneck and _has_places(tap) and tap.output.path in around_bypassed
    }
    around_units = {path for tap in units.values() for path in _around(tap)}
    smallest = {name: tap for name, tap in units.items() if tap.output.path not in around_units}

    def widened(name: str) -> str:
        """A squeeze-and-excitation step has a skip connection too, but is only a part of its block."""
        for path in _around(smallest[name]):
            if path in units and sum(path in _around(tap) for tap in smallest.values()) == 1:
                name = path
        return name

    return [widened(name) for name in smallest]


def _finished_layers(taps: Mapping[str, Tap], modules: Mapping[str, nn.Module]) -> list[str]:
    """For a plain chain of layers: those between its first weights and its last, once their activation has run."""
    module_of = {name: modules[tap.output.path] for name, tap in taps.items()}
    names = [name for name, tap in taps.items() if tap.is_bottleneck and not isinstance(module_of[name], IDLE)]
    weighted = [place for place, name in enumerate(names) if any(True for _ in module_of[name].parameters())]
    leaves = [place for place in weighted if not any(True for _ in module_of[names[place]].children())]
    finished = [
        name
        for name, following in pairwise(names[min(weighted, default=0) : max(leaves or weighted, default=-1) + 1])
        if taps[following].output.path not in _around(taps[name])
        and not any(kind.__module__ in FINISHING for kind in type(module_of[following]).__mro__)
    ]
    return [name for name in finished if _has_places(taps[name])] or finished


def _around(tap: Tap) -> list[str]:
    """The modules that hold it, from the innermost."""
    parts = tap.output.path.split(".")
    return [".".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]


def _has_places(tap: Tap) -> bool:
    return math.prod(tap.shape[:-1]) > 1
