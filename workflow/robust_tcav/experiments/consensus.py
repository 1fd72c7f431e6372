"""One CAV that stands for all of a concept's runs: their mean, at the largest negative size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from robust_tcav.blocks import Floats
from robust_tcav.cavs.averaging import mean_cav
from robust_tcav.experiments.experiment import Row
from robust_tcav.experiments.setup import Setup

if TYPE_CHECKING:
    from robust_tcav.cavs.saved import Contrast


@dataclass(frozen=True)
class Consensus:
    """The classifier `vector·x + bias > 0`, with a unit vector."""

    setup: Setup
    concept: str
    layer: str
    method: str
    classes: list[str]  # those that it is tested for
    vector: Floats
    bias: float
    concept_mean: Floats
    negative_mean: Floats
    is_control: bool = False

    @property
    def gap(self) -> float:
        """How far the concept's mean lies along it from the negatives'."""
        return float((self.concept_mean - self.negative_mean) @ self.vector)

    @property
    def keys(self) -> Row:
        return {"concept": self.concept, "layer": self.layer, "method": self.method, "is_control": self.is_control}


def consensus(setup: Setup, layer: str, concept: str, method: str) -> Consensus | None:
    """None where no run has a direction."""
    classes = [name for name, tested in setup.classes.items() if concept in tested.concepts]
    return _mean_of(setup.saved_cavs(layer, concept, max(setup.negatives)), setup, concept, layer, method, classes)


def random_cavs(setup: Setup, layer: str, method: str, count: int) -> Iterator[Consensus]:
    """Each from the runs of one negative set against the next. Over the whole ring they would cancel."""
    for number, contrast in enumerate(islice(setup.saved_cavs(layer, None, max(setup.negatives)), count), 1):
        if cav := _mean_of([contrast], setup, f"{setup.control} {number}", layer, method, list(setup.classes)):
            yield replace(cav, is_control=True)


def _mean_of(
    contrasts: Iterable["Contrast"], setup: Setup, name: str, layer: str, method: str, classes: list[str]
) -> Consensus | None:
    mean = mean_cav(contrasts, method, partial(setup.activations, layer))
    return None if mean is None else Consensus(setup, name, layer, method, classes, *mean)
