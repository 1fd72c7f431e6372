"""One CAV that stands for all of a concept's runs: their mean, at the largest negative size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from robust_tcav.cavs.averaging import mean_cav
from robust_tcav.cavs.fitting import Contrast
from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.base import Row
from robust_tcav.experiments.concept_data import ConceptData


@dataclass(frozen=True)
class AveragedCav:
    """The classifier `vector·x + bias > 0`, with a unit vector."""

    data: ConceptData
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


def averaged_cav(data: ConceptData, layer: str, concept: str, method: str) -> AveragedCav | None:
    """None where no run has a direction."""
    classes = [name for name, tested in data.classes.items() if concept in tested.concepts]
    return _mean_of(data.saved_cavs(layer, concept, max(data.negatives)), data, concept, layer, method, classes)


def random_cavs(data: ConceptData, layer: str, method: str, count: int) -> Iterator[AveragedCav]:
    """Each from the runs of one negative set against the next. Over the whole ring they would cancel."""
    for number, contrast in enumerate(islice(data.saved_cavs(layer, None, max(data.negatives)), count), 1):
        if cav := _mean_of([contrast], data, f"{data.control} {number}", layer, method, list(data.classes)):
            yield replace(cav, is_control=True)


def _mean_of(
    contrasts: Iterable[Contrast], data: ConceptData, name: str, layer: str, method: str, classes: list[str]
) -> AveragedCav | None:
    mean = mean_cav(contrasts, method, partial(data.activations, layer))
    return None if mean is None else AveragedCav(data, name, layer, method, classes, *mean)
