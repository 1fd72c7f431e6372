"""What an inspection of one model works on."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PrivateAttr

from robust_tcav.experiments.consensus import Consensus, consensus
from robust_tcav.experiments.experiment import Row, Rows, note
from robust_tcav.experiments.setup import Setup
from robust_tcav.images.decoding import decode
from robust_tcav.images.design import INDEPENDENT, Design
from robust_tcav.images.framing import Framing
from robust_tcav.messages import StudyError
from robust_tcav.models.outputs import Head
from robust_tcav.models.request import ModelRequest
from robust_tcav.study.network import GradientKind

if TYPE_CHECKING:
    from robust_tcav.network.interventions import Interventions


class ShownSet(BaseModel):
    photos: list[str]
    classes: list[str]  # a class's own photos go with that class, and any others with all


class Scene(BaseModel):
    model_key: str
    framing: Framing
    gradient: GradientKind
    head: Head
    labels: dict[str, int]  # by class
    class_names: list[str] | None
    sets: dict[str, ShownSet]
    seed: int
    setups: list[Setup] = []  # one for each group of concepts that share their negatives
    shapes: dict[str, list[int]] = {}  # by layer
    layer_names: dict[str, str] = {}  # by the name that the study gives a layer, which may be its path
    all_concepts: dict[str, list[str]] = {}  # those that the inspection was narrowed to, and the rest
    categories: dict[str, str] = {}  # by concept
    design: Design = INDEPENDENT  # the groups of those concepts' photos and the classes'
    _request: ModelRequest = PrivateAttr()
    _paths: dict[str, Path] = PrivateAttr()
    _lost: list[Row] = PrivateAttr(default_factory=list)

    @property
    def layers(self) -> list[str]:
        return self.setups[0].layers

    @property
    def middle_layer(self) -> str:
        return self.layers[len(self.layers) // 2]

    def cavs(self, layer: str, setups: Sequence[Setup] | None = None) -> Iterator[Consensus]:
        """Each concept's CAV by each method. `notes` then names those that have no direction."""
        for setup in setups or self.setups:
            for concept in setup.concepts:
                for method in setup.methods:
                    if cav := consensus(setup, layer, concept, method):
                        yield cav
                    else:
                        self._lost.append({"concept": concept, "layer": layer, "method": method})

    def notes(self) -> Rows:
        for keys in self._lost:
            yield note("“{concept}” was skipped at {layer}: {method} found no direction there.".format_map(keys))

    def asked(self, cav: Consensus) -> Iterator[tuple[str, list[str], list[str]]]:
        """The name and photos of each set that goes with a CAV, and the classes that it is tested for there."""
        for name, shown in self.sets.items():
            if classes := [each for each in shown.classes if each in cav.classes]:
                yield name, shown.photos, classes

    def class_name(self, label: int) -> str:
        """The study's name for it, or else the model's."""
        own = [name for name, each in self.labels.items() if each == label]
        return own[0] if own else self.class_names[label] if self.class_names else str(label)

    def connect(self, request: ModelRequest, paths: dict[str, Path]) -> None:
        self._request, self._paths = request, paths

    def network(self) -> "Interventions":
        from robust_tcav.network.interventions import Interventions

        network = self._request.network()
        if network.card.key != self.model_key:
            raise StudyError(
                f"models.{self._request.name}: its source now gives other weights than those in the store. Delete "
                "extractions/ in the data folder, and run the same command again."
            )
        return Interventions(network)

    def pixels(self, photo: str) -> NDArray[np.uint8]:
        return decode(self._paths[photo], photo, self.framing)
