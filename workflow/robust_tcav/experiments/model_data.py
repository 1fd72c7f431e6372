"""What an inspection of one model works on."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import GradientKind, Head
from robust_tcav.core.blocks import Pixels
from robust_tcav.experiments.averaged_cav import AveragedCav, averaged_cav
from robust_tcav.experiments.concept_data import ConceptData
from robust_tcav.images.design import INDEPENDENT, Design
from robust_tcav.images.framing import Framing
from robust_tcav.store.network_files import NetworkFiles

NOT_PICTURES = "Skipped a model that takes arrays, or inputs from a table: there is no plain picture to change."


class ShownSet(BaseModel):
    photos: list[str]
    classes: list[str]  # a class's own images go with that class, and any others with all


class ModelData(BaseModel):
    model_key: str
    framing: Framing
    gradient: GradientKind
    head: Head
    labels: dict[str, int]  # by class
    class_names: list[str] | None
    sets: dict[str, ShownSet]
    seed: int
    concept_data: list[ConceptData] = []  # one for each group of concepts that share their negatives
    shapes: dict[str, list[int]] = {}  # by layer
    layer_names: dict[str, str] = {}  # by the name that the study gives a layer, which may be its path
    all_concepts: dict[str, list[str]] = {}  # those that the inspection was narrowed to, and the rest
    categories: dict[str, str] = {}  # by concept
    design: Design = INDEPENDENT  # the groups of those concepts' images and the classes'
    network: NetworkFiles | None = None  # for an inspection that needs it
    skipped: list[str] = []  # notes that `cavs` leaves for the report

    @property
    def layers(self) -> list[str]:
        return self.concept_data[0].layers

    @property
    def middle_layer(self) -> str:
        return self.layers[len(self.layers) // 2]

    @property
    def takes_plain_pictures(self) -> bool:
        """Only then can any picture from 0 to 255 be given to it."""
        return self.framing.is_picture and self.framing.has_scaling and not self.framing.columns

    def cavs(self, layer: str, concept_data: Sequence[ConceptData] | None = None) -> Iterator[AveragedCav]:
        """Each concept's CAV by each method. Those without a direction are skipped, with a note."""
        for data in concept_data or self.concept_data:
            for concept in data.concepts:
                for method in data.methods:
                    if cav := averaged_cav(data, layer, concept, method):
                        yield cav
                    else:
                        self.skipped.append(f"“{concept}” was skipped at {layer}: {method} found no direction there.")

    def asked(self, cav: AveragedCav) -> Iterator[tuple[str, list[str], list[str]]]:
        """The name and images of each set that goes with a CAV, and the classes that it is tested for there."""
        for name, shown in self.sets.items():
            if classes := [class_name for class_name in shown.classes if class_name in cav.classes]:
                yield name, shown.photos, classes

    def class_name(self, label: int) -> str:
        """The study's name for it, or else the model's."""
        class_names = [name for name, index in self.labels.items() if index == label]
        return class_names[0] if class_names else self.class_names[label] if self.class_names else str(label)

    def load(self) -> LoadedModel:
        assert self.network, "set needs_network on the inspection"
        return self.network.load(self.model_key)

    def pixels(self, photo: str) -> Pixels:
        assert self.network, "set needs_network on the inspection"
        return self.network.images.pixels(photo, self.framing)
