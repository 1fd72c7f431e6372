"""One CAV that stands for all of a concept's runs: their mean, at the largest negative size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

from robust_tcav.cavs.averaging import MeanCav, mean_cav
from robust_tcav.cavs.fitting import Contrast
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.experiments.rows import CavKeys


@dataclass(frozen=True)
class AveragedCav(MeanCav):
    data: ConceptData
    concept: str
    layer: str
    method: str
    classes: list[str]  # those that it is tested for
    is_control: bool = False

    @property
    def gap(self) -> float:
        """How far the concept's mean lies along it from the negatives'."""
        return float((self.concept_mean - self.negative_mean) @ self.vector)

    @property
    def keys(self) -> CavKeys:
        return CavKeys(concept=self.concept, layer=self.layer, method=self.method)


def averaged_cav(
    data: ConceptData, layer: str, concept: str, method: str, runs: Iterable[Contrast] | None = None
) -> AveragedCav | None:
    """Of a concept or, given its `runs`, of a control. None where no run has a direction."""
    is_control = runs is not None
    if runs is None:
        runs = data.saved_cavs(layer, concept, max(data.negatives))
    mean = mean_cav(runs, method, partial(data.activations, layer))
    if not mean:
        return None
    classes = [name for name, tested in data.classes.items() if is_control or concept in tested.concepts]
    return AveragedCav(
        **vars(mean), data=data, concept=concept, layer=layer, method=method, classes=classes, is_control=is_control
    )


def random_cavs(data: ConceptData, layer: str, method: str, count: int) -> Iterator[AveragedCav]:
    """Each from the runs of one negative set against the next. Over the whole ring they would cancel."""
    for number, contrast in enumerate(islice(data.saved_cavs(layer, None, max(data.negatives)), count), 1):
        if cav := averaged_cav(data, layer, f"{data.control} {number}", method, [contrast]):
            yield cav
