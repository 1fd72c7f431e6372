from typing import Annotated, ClassVar, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import NUMBERS, Target, output_values, target_of, target_values
from robust_tcav.core.blocks import Floats, Pixels
from robust_tcav.core.settings import Count, as_list
from robust_tcav.experiments.base import PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.rows import InSet, OfClass, OfImage, Picture, columns_of, of_class

Technique = Literal["gradient", "guided", "integrated", "smoothgrad"]
TECHNIQUES: list[Technique] = ["gradient", "guided", "integrated", "smoothgrad"]
BATCH = 16


class Attribution(TypedDict):
    total: float  # only integrated gradients have these two, which should be equal
    change: float
    photo: bool
    picture: Picture


class _Keys(InSet, OfClass, OfImage):
    probability: float
    technique: Technique


class SaliencyRow(_Keys, Attribution):
    pass


class Saliency(PhotoInspection):
    """Which pixels a class's output is sensitive to. It uses no concept, and is here for comparison."""

    most_photos: ClassVar = 200
    needs_cavs: ClassVar = False
    needs_network: ClassVar = True
    tables: ClassVar = {"saliency": columns_of(SaliencyRow)}

    count: Count = 2
    techniques: Annotated[list[Technique], Field(min_length=1), BeforeValidator(as_list)] = TECHNIQUES
    steps: Annotated[int, Field(ge=1, le=10_000)] = 64
    samples: Annotated[int, Field(ge=1, le=10_000)] = 32
    noise: Annotated[float, Field(ge=0, le=1)] = 0.15

    def run(self, model: ModelData) -> Rows:
        if model.framing.rank != 2:
            yield note("Skipped a model that takes volumes or vectors: there is no picture to draw its gradients on.")
            return
        loaded = model.load()
        techniques = list(dict.fromkeys(self.techniques))
        if "guided" in techniques and not loaded.network.has_relu():
            techniques.remove("guided")
            yield note("Skipped guided backpropagation for a model without ReLUs, where it is the plain gradient.")
        for name, shown in model.sets.items():
            for photo in shown.photos:
                pixels = model.pixels(photo)
                for target in shown.classes:
                    slopes = PixelGradients(loaded, pixels, model.labels[target], target_of(model.gradient))
                    for technique in techniques:
                        rng = np.random.default_rng([model.seed, int(photo, 16)])
                        row = SaliencyRow(
                            set=name,
                            **of_class(target),
                            sha256=photo,
                            probability=slopes.probability,
                            technique=technique,
                            **self._attribution(slopes, technique, rng),
                        )
                        yield "saliency", row

    def _attribution(self, slopes: "PixelGradients", technique: Technique, rng: np.random.Generator) -> Attribution:
        total = change = np.nan
        if technique == "integrated":
            values, change = slopes.integrated(self.steps)
            total = values.sum()
        elif technique == "smoothgrad":
            values = slopes.smoothed(self.samples, self.noise, rng)
        else:
            values = slopes.plain(guided=technique == "guided")
        return Attribution(total=total, change=change, photo=True, picture=abs(values).sum(axis=2))


class PixelGradients:
    """The gradients of one class's target with respect to one image, as the network is given it."""

    def __init__(self, loaded: LoadedModel, pixels: Pixels, label: int, target: Target) -> None:
        self._loaded = loaded
        self._label = label
        self._target = target
        self._inputs, self._black = loaded.preprocess(np.stack([pixels, np.zeros_like(pixels)]))
        [output] = output_values(self._at(self._inputs[None])[0], label, "probability", loaded.info.head)
        self.probability = np.nan if loaded.info.head in NUMBERS else float(output)

    def plain(self, guided: bool) -> Floats:
        gradient: Floats = self._at(self._inputs[None], guided)[1][0]
        return gradient

    def integrated(self, steps: int) -> tuple[Floats, float]:
        """Integrated gradients from a black image, and the change of the target that they should sum to."""
        path = self._inputs - self._black
        total = np.zeros(self._inputs.shape)
        shares = (np.arange(steps) + 0.5) / steps
        for start in range(0, steps, BATCH):
            total += self._at(self._black + np.multiply.outer(shares[start : start + BATCH], path))[1].sum(axis=0)
        logits = self._at(np.stack([self._black, self._inputs]))[0]
        ends = target_values(logits, self._label, self._target, self._loaded.info.head)
        return path * total / steps, float(ends[1] - ends[0])

    def smoothed(self, samples: int, noise: float, rng: np.random.Generator) -> Floats:
        """The mean gradient under Gaussian noise, whose deviation is a share of the image's range."""
        total = np.zeros(self._inputs.shape)
        for start in range(0, samples, BATCH):
            shape = (min(BATCH, samples - start), *total.shape)
            total += self._at(
                rng.normal(self._inputs, noise * np.ptp(self._inputs[..., : self._loaded.framing.channels]), shape)
            )[1].sum(axis=0)
        return total / samples

    def _at(self, inputs: NDArray[np.floating], guided: bool = False) -> tuple[Floats, Floats]:
        inputs = inputs.astype(np.float32)
        channels = self._loaded.framing.channels
        inputs[..., channels:] = self._inputs[..., channels:]  # any further inputs stay the image's own
        logits, gradients = self._loaded.class_gradients(inputs, self._label, self._target, guided)
        return logits.astype(np.float64), gradients.astype(np.float64)
