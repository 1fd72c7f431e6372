"""Erasing one concept from one class's photos, and letting the network go on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.network_files import NetworkFiles
from robust_tcav.core.blocks import Floats
from robust_tcav.inputs.arrays import displayable
from robust_tcav.scores.columns import Row
from robust_tcav.scores.design import Codes
from robust_tcav.scores.detectors import finds_concept
from robust_tcav.scores.outputs import NUMBERS, Head, is_predicted, target_values
from robust_tcav.scores.resampling import REFITTED, reliance_interval
from robust_tcav.stages.describe_negatives import LayerPhotos
from robust_tcav.stages.fit_detectors import RANDOM_CONCEPTS, DetectorsAt, FittedDetectors
from robust_tcav.stages.searching import SoughtConcept
from robust_tcav.store.extraction import PixelsOf
from robust_tcav.store.packs import Store

# Every trial is a pass through the rest of the network, so only the full fit is tried on all the photos.
PHOTOS_PER_REFIT, PHOTOS_PER_RANDOM_CONCEPT = 3, 16
SHOWN_PHOTOS = {"class": 4, "concept": 2}
DECODED_BYTES = 2**27  # a class's photos are used again for each concept
FEWEST_ERASED = 3  # photos: if fewer show a component, those that come nearest are taken


@dataclass(frozen=True)
class Eraser:
    store: Store
    model: LoadedModel
    pixels: PixelsOf

    @classmethod
    def of_files(cls, store: Path, model_key: str, network: NetworkFiles) -> Self:
        framing = (model := network.load(model_key)).framing
        kept = lru_cache(DECODED_BYTES // (math.prod(framing.shape) * (1 if framing.is_picture else 4)))
        return cls(Store(store), model, kept(partial(network.pixels, framing=framing)))

    def picture(self, photo: str) -> NDArray[np.uint8]:
        return displayable(self.pixels(photo)[..., : self.model.framing.channels])


class Erasure(LayerPhotos):
    """Its own photos are the class's, in a random order."""

    label: int
    head: Head
    concept_photos: list[str]  # none for the random concepts
    # A component is erased only where it is found, since a mean over the whole class would hide a rare cue.
    component: SoughtConcept | None = None
    most_photos: int

    def rows(self, eraser: Eraser, detectors_at: DetectorsAt) -> Iterator[Row]:
        """One for each layer."""
        photos = self.photos
        if self.component:
            margins = self.component.margins(eraser.store, detectors_at, eraser.model.framing, photos)
            limit = min(0, np.sort(margins)[-FEWEST_ERASED:][0])
            photos = [photo for photo, margin in zip(photos, margins, strict=True) if margin >= limit]
        return self.model_copy(update={"photos": photos[: self.most_photos]}).rows_of_all(eraser, detectors_at)

    def rows_of_all(self, eraser: Eraser, detectors_at: DetectorsAt) -> Iterator[Row]:
        detectors, (photos, fits) = {layer: detectors_at(layer) for layer in self.shapes}, self._trials()
        before = eraser.store.logits().rows(self.photos)[:, :].astype(np.float64)
        right_before = int(is_predicted(before, self.label, self.head).sum())
        for layer, (log_odds, is_right) in self._answers(eraser, detectors, photos, fits).items():
            falls = target_values(before, self.label, "log_odds", self.head)[photos] - log_odds
            if not self.concept_photos:
                yield {"layer": layer, "chance": np.abs(falls.reshape(RANDOM_CONCEPTS, -1).mean(axis=1)).max()}
                continue
            own, shifts = falls[fits == 0], (falls - falls[photos])[fits > 0].reshape(REFITTED, -1).mean(axis=1)
            low, high = reliance_interval(own, self.photos, shifts, self.concept_photos, self.design, self.seed)
            row = {"layer": layer, "reliance": own.mean(), "reliance_low": low, "reliance_high": high}
            if self.head not in NUMBERS:
                row |= {"right_before": right_before, "right_after": int(is_right[fits == 0].sum())}
            row["repaired"] = layer in eraser.model.info.repaired_layers
            yield row | {"photos": len(own)} | self._evidence(eraser.store, layer, detectors[layer], own)

    def _trials(self) -> tuple[Codes, Codes]:
        """The photo and the fit of each."""

        def in_turn(fits: range, each: int) -> tuple[Codes, Codes]:
            each = min(each, len(self.photos))
            return np.arange(len(fits) * each) % len(self.photos), np.repeat(fits, each)

        if not self.concept_photos:
            return in_turn(range(RANDOM_CONCEPTS), PHOTOS_PER_RANDOM_CONCEPT)
        photos, fits = np.hstack(
            [in_turn(range(1), len(self.photos)), in_turn(range(1, 1 + REFITTED), PHOTOS_PER_REFIT)]
        )
        return photos, fits

    def _answers(
        self, eraser: Eraser, detectors: dict[str, FittedDetectors], photos: Codes, fits: Codes
    ) -> dict[str, tuple[Floats, Any]]:
        """By layer: each trial's log-odds, and whether the class is still the answer."""
        answers = {layer: (np.empty(len(photos)), np.empty(len(photos), bool)) for layer in detectors}
        step = 4 * eraser.model.batch_size()  # late layers are small, and their weights are read once a batch
        for batch in (slice(start, start + step) for start in range(0, len(photos), step)):
            names = [self.photos[photo] for photo in photos[batch]]
            inputs = eraser.model.preprocess(np.stack([*map(eraser.pixels, names)]))
            for layer, (log_odds, is_right) in answers.items():
                erased = detectors[layer].erased(self.places(eraser.store, layer, names).of(slice(None)), fits[batch])
                logits = eraser.model.continue_from(layer, erased.reshape(len(names), -1), inputs)
                log_odds[batch] = target_values(logits, self.label, "log_odds", self.head)
                is_right[batch] = is_predicted(logits, self.label, self.head)
        return answers

    def _evidence(self, store: Store, layer: str, detectors: FittedDetectors, falls: Floats) -> Row:
        """Whether the detector is about the concept, and where it reads highest."""
        mean = self.places(store, layer).weighted_means(np.ones((1, len(falls)), np.float32))[0]
        ours, theirs = (each.astype(np.float64) - detectors.centres[0] for each in (mean, detectors.mean))
        most = np.argsort(-np.sign(falls.mean()) * falls, kind="stable")[: SHOWN_PHOTOS["class"]]
        examples = [{"role": "class", "sha256": self.photos[photo], "fall": falls[photo]} for photo in most]
        examples += [{"role": "concept", "sha256": photo} for photo in self.concept_photos[: SHOWN_PHOTOS["concept"]]]
        places = self.places(store, layer, [each["sha256"] for each in examples]).of(slice(None))
        maps = detectors.presence(places, np.zeros(len(places), np.intp)).astype(np.float64).round(2)
        return {
            "detector_auc": detectors.auc,
            "detected": finds_concept(detectors.auc, int(self.design.units(self.concept_photos).max()) + 1),
            "class_level": ours @ detectors.weights[0] / (theirs @ detectors.weights[0] or 1),
            "class_likeness": ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1),
            "examples": [each | {"presence": own} for each, own in zip(examples, maps, strict=True)],
        }
