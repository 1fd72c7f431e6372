"""The images that a repair trains on or holds out, with their edited copies, their targets and their weights."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.core.messages import StudyError, listed
from robust_tcav.core.shuffling import shuffled
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.detectors import Detectors
from robust_tcav.reliance.edits import Editor, Pair
from robust_tcav.reliance.finder import SoughtConcept
from robust_tcav.repairing.losses import probabilities
from robust_tcav.repairing.split import FEWEST_TRAINING, LabelledImages
from robust_tcav.store.stored_model import StoredModel

MOST_EDITED = 160  # images, for each concept
MOST_WEIGHT = 90  # against an image that is typical of its label, so that a few wrong labels cannot rule
READ_LAYERS = 2  # the first ones: a late layer's detector also reads the class


@dataclass(frozen=True)
class Examples:
    originals: list[str]
    labels: dict[str, int]  # by image; a copy has its original's
    targets: dict[str, Floats]
    pairs: dict[str, list[Pair]]  # by concept: those among these images


def examples_of(part: LabelledImages, of: StoredModel, editors: Sequence[Editor], seed: int) -> Examples:
    """A stamp or an edit is added to images that lack the cue, and the real cue is covered in those that show it.

    Where one image of a concept's own pairs has a label, its twin gets that label too.
    """
    labels = {photo: part.labels[name] for name, photos in part.photos.items() for photo in photos}
    targets = _targets_of(part, of)
    originals = set(labels)
    pairs = {}
    for editor in editors:
        concept = editor.concept
        given = [pair for pair in zip(concept.photos.photos, concept.photos.twins, strict=False) if originals & {*pair}]
        edited = editor.edits(shuffled(part.labelled, seed, "edited"), MOST_EDITED).pairs
        pairs[concept.name] = list(dict.fromkeys([*given, *edited]))
        for pair in pairs[concept.name]:
            photo, copy = pair if pair[0] in originals else pair[::-1]
            labels.setdefault(copy, labels[photo])
            targets.setdefault(copy, targets[photo])
        of.fill(labels, concept.layers)
    return Examples(part.labelled, labels, targets, pairs)


def _targets_of(part: LabelledImages, of: StoredModel) -> dict[str, Floats]:
    """An independent sigmoid that has no training images keeps the original's answer."""
    info = of.model.info
    photos = part.labelled
    given = sorted(set(part.labels.values()))
    rows = np.zeros((len(photos), info.class_count))
    if len(given) < info.class_count:
        rows = probabilities(of.logits(photos), info.head)
        rows[:, given] = 0
    targets = dict(zip(photos, rows, strict=True))
    for name, images in part.photos.items():
        for photo in images:
            targets[photo][part.labels[name]] = 1
    if info.head == "sigmoids":
        return targets
    return {photo: target / target.sum() for photo, target in targets.items()}


def require_every_output(examples: Examples, class_names: list[str] | None) -> None:
    """Tuning on images in which an output is always off would turn it off for good."""
    times_on = np.sum(np.stack(list(examples.targets.values())) > 0.5, axis=0)
    rare = set(np.flatnonzero(times_on < FEWEST_TRAINING)) - set(examples.labels.values())
    if names := [class_names[label] if class_names else str(label) for label in sorted(rare)]:
        raise StudyError(
            f"train lacks {listed(names)}, which the model finds in fewer than {FEWEST_TRAINING} of the training "
            "images. Tuning would change those answers unseen. Give training images for every label."
        )


def chances_of(
    examples: Examples, concepts: Sequence[SoughtConcept], detectors: Mapping[str, DetectorsAt], of: StoredModel
) -> Floats:
    """How often each image is drawn, so that the concepts say nothing about the label among those that are."""
    photos = list(examples.labels)
    readings = []
    for concept in concepts:
        for layer, detector in islice(_detectors_of(concept, detectors[concept.name]), READ_LAYERS):
            readings += list(detector.peaks_and_means(concept.photos.places(of.store, layer, photos))[:, 0])
    weights = balancing_weights(np.reshape(readings, (-1, len(photos))).T, list(examples.labels.values()))
    chances: Floats = weights / weights.sum()
    return chances


def images_lacking(concept: SoughtConcept, detectors_at: DetectorsAt, of: StoredModel) -> list[str]:
    """Of its negatives, which may be the classes' own images."""
    for layer, detector in _detectors_of(concept, detectors_at):
        return concept.negatives.lacking(detector, of.store, layer).photos
    return concept.negatives.photos


def _detectors_of(concept: SoughtConcept, detectors_at: DetectorsAt) -> Iterator[tuple[str, Detectors]]:
    """At each layer where it has one, without the refits."""
    for layer in concept.layers:
        fits = detectors_at(layer)
        if fits.weights[0].any():
            yield layer, Detectors(fits.centres[:1], fits.patterns[:1], fits.weights[:1], fits.is_rectified)


def balancing_weights(readings: Floats, labels: Sequence[int]) -> Floats:
    """P(label) / P(label | readings), which makes the two independent and keeps each label's share.

    `readings` are images × measures.
    """
    from sklearn.linear_model import LogisticRegression

    spread = readings.std(axis=0)
    if not spread.any():
        return np.ones(len(labels))
    scaled = (readings - readings.mean(axis=0))[:, spread > 0] / spread[spread > 0]
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    predicted = LogisticRegression(max_iter=1000).fit(scaled, codes).predict_proba(scaled)[np.arange(len(codes)), codes]
    shares = counts[codes] / len(codes)
    weights = shares / np.maximum(predicted, 1 / MOST_WEIGHT)
    balanced: Floats = weights * (counts / np.bincount(codes, weights))[codes]
    return balanced
