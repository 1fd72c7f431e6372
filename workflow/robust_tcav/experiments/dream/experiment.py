from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, NotRequired, TypedDict

import numpy as np
from pydantic import Field

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.core.blocks import Floats
from robust_tcav.core.messages import ongoing
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import NOT_PICTURES, ModelData
from robust_tcav.experiments.rows import Picture, columns_of
from robust_tcav.experiments.shared.ascent import Pictures, ascend, colour_map

TOGETHER = "layers together"
NOISE = 0.1  # around grey, on pixels in −1 to 1
BATCH = 8


class Aim(TypedDict):
    """A plain dream has no concept or method."""

    concept: NotRequired[str]
    layer: str
    method: NotRequired[str]
    is_plain: bool


class Start(TypedDict, total=False):
    """It is empty for noise."""

    set: str
    sha256: str


class DreamRow(Aim, Start):
    objective_before: float
    objective: float
    mean_square: float
    photo: bool
    picture: Picture


@dataclass(frozen=True)
class Objective:
    """`Σ activations·direction − zero` over some layers, to be raised from some starts."""

    aim: Aim
    directions: dict[str, Floats]
    zero: float
    starts: list[Start]


class Dream(PhotoInspection):
    """Change a picture so that its activations move along a concept's CAVs."""

    most_photos: ClassVar = 50
    needs_network: ClassVar = True
    keyed_by: ClassVar = {"weights": "layer"}
    tables: ClassVar = {"dream": columns_of(DreamRow)}

    count: Annotated[int, Field(ge=0)] = 1
    weights: dict[str, float] = Field(default_factory=dict)  # by layer
    octaves: Annotated[int, Field(ge=1, le=10)] = 3
    octave_scale: Annotated[float, Field(ge=1, le=8)] = 2
    steps: Annotated[int, Field(ge=1, le=10_000)] = 20
    step_size: Annotated[float, Field(gt=0, le=2)] = 0.03
    pixel_penalty: Annotated[float, Field(ge=0)] = 1
    plain: bool = True

    def run(self, model: ModelData) -> Rows:
        if not model.takes_plain_pictures:
            yield note(NOT_PICTURES)
            return
        cavs = {layer: list(model.cavs(layer)) for layer in model.layers}
        for cav in (cav for layer_cavs in cavs.values() for cav in layer_cavs if cav.gap <= 0):
            yield note(f"“{cav.concept}” was skipped at {cav.layer}: its CAV by {cav.method} points away from it.")
        cavs = {layer: [cav for cav in layer_cavs if cav.gap > 0] for layer, layer_cavs in cavs.items()}
        mixtures = [(layer, {layer: 1.0}) for layer in model.layers]
        weights = self._own_weights(model) if self.weights else dict.fromkeys(model.layers, 1 / len(model.layers))
        if len(weights) > 1 or (weights and self.weights):
            mixtures.append((TOGETHER, weights))
        loaded = model.load()
        for name, mixture in mixtures:
            ongoing(f"dream: at {name}")
            dreams = [
                (objective, start)
                for objective in self._objectives(model, cavs, name, mixture)
                for start in objective.starts
            ]
            for first in range(0, len(dreams), BATCH):
                for row in self._dream(model, loaded, dreams[first : first + BATCH]):
                    yield "dream", row

    def _own_weights(self, model: ModelData) -> dict[str, float]:
        """The study may name a layer by its path, and other models' layers too."""
        return {layer: self.weights[name] for name, layer in model.layer_names.items() if name in self.weights}

    def _objectives(
        self, model: ModelData, cavs: dict[str, list[AveragedCav]], title: str, weights: dict[str, float]
    ) -> Iterator[Objective]:
        """A layer's term is 0 at the negatives' mean, and 1 at the concept's. Plain, it is the mean activation."""
        by_layer = [{(cav.concept, cav.method): cav for cav in cavs[layer]} for layer in weights]
        for key, first in by_layer[0].items():
            if all(key in layer_cavs for layer_cavs in by_layer):
                used = [layer_cavs[key] for layer_cavs in by_layer]
                directions = {cav.layer: weights[cav.layer] * cav.vector / cav.gap for cav in used}
                zero = sum(float(directions[cav.layer] @ cav.negative_mean) for cav in used)
                starts = _starts({name: photos for name, photos, _ in model.asked(first)})
                aim = Aim(concept=first.concept, layer=title, method=first.method, is_plain=False)
                yield Objective(aim, directions, zero, starts)
        if self.plain and all(by_layer):
            means = {layer: cavs[layer][0].negative_mean for layer in weights}
            shares = {layer: weights[layer] / (abs(mean).sum() or 1) for layer, mean in means.items()}
            directions = {layer: np.full(len(mean), shares[layer]) for layer, mean in means.items()}
            zero = sum(float(directions[layer] @ mean) for layer, mean in means.items())
            starts = _starts({name: shown.photos for name, shown in model.sets.items()})
            yield Objective(Aim(layer=title, is_plain=True), directions, zero, starts)

    def _dream(
        self, model: ModelData, loaded: LoadedModel, dreams: list[tuple[Objective, Start]]
    ) -> Iterator[DreamRow]:
        shape = model.framing.shape
        noise = np.random.default_rng(model.seed).normal(0, NOISE, shape)
        starts = [model.pixels(start["sha256"]) / 127.5 - 1 if start else noise for _, start in dreams]
        directions = {
            layer: np.array([objective.directions[layer] for objective, _ in dreams], np.float32)
            for layer in dreams[0][0].directions
        }

        def preprocess(pictures: Pictures) -> Pictures:
            return loaded.preprocess((pictures + 1) * 127.5)

        def slopes(pictures: Pictures) -> Pictures:
            gradients = loaded.layer_gradients(preprocess(pictures), directions)[1] @ colours.T
            return gradients - np.float32(2 * self.pixel_penalty / pictures[0].size) * pictures

        colours = colour_map(preprocess, shape)
        first = np.array(starts, np.float32)
        scales = [self.octave_scale**-octave for octave in reversed(range(self.octaves))]
        last = ascend(first, slopes, scales, self.steps, self.step_size, model.seed)
        pixels = ((last + 1) * 127.5).round().astype(np.uint8)
        before = loaded.layer_gradients(preprocess(first), directions)[0]
        after = loaded.layer_gradients(loaded.preprocess(pixels), directions)[0]
        for place, (objective, start) in enumerate(dreams):
            yield DreamRow(
                **objective.aim,
                **start,
                objective_before=float(before[place]) - objective.zero,
                objective=float(after[place]) - objective.zero,
                mean_square=float(np.mean(last[place] ** 2)),
                photo=bool(start),
                picture=pixels[place],
            )


def _starts(sets: dict[str, list[str]]) -> list[Start]:
    """The first is noise."""
    return [Start(), *(Start(set=name, sha256=photo) for name, images in sets.items() for photo in images)]
