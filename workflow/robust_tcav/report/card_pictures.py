"""The pictures of a card: what its concept looks like, and one image with the cue and without it."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from robust_tcav.backends.predictions import NO_CLASS
from robust_tcav.core.blocks import Floats
from robust_tcav.core.tables import QUESTION, Row
from robust_tcav.images.arrays import displayable
from robust_tcav.images.decoding import as_image
from robust_tcav.images.image import ImageCollection, InputImage
from robust_tcav.reliance.columns import ADD, ERASE, SWAP, TRANSFER
from robust_tcav.reliance.contrasts import contrast_of
from robust_tcav.reliance.places import grid_of
from robust_tcav.report.concept_cards import CONCEPTS
from robust_tcav.report.highlights import fitted_to, greyed_out, lit
from robust_tcav.report.inlining import data_address
from robust_tcav.steps.cards import Card, CardId, Contrast, Side
from robust_tcav.steps.record import ModelRecord

MOST_PICTURED = 120  # cards, so that the report can be mailed
MOST_CROPS = 6
CROP_SIDE, CONTRAST_SIDE = 112, 176
TITLES = {
    ERASE: ("With it", "Erased inside the network"),
    ADD: ("Added inside the network", "As it is"),
    TRANSFER: ("With it in the network", "Without it in the network"),
    SWAP: ("Filled from this class", "Filled from another class"),
}
USUAL_TITLES = "With it", "Without it"


@dataclass(frozen=True)
class Picture:
    source: str
    title: str
    answer: str = ""


@dataclass(frozen=True)
class CardPictures:
    crops: list[Picture]
    contrast: list[Picture]


@dataclass(frozen=True)
class Evidence:
    """What the tests kept for the cards."""

    ranking: Sequence[Row] = ()
    tests: Sequence[Row] = ()  # of the concepts in that ranking
    contrasts: Mapping[str, Sequence[Row]] = field(default_factory=dict)  # by step


Pictures = dict[tuple[str, CardId], CardPictures]  # by step and card


def card_pictures(
    cards: Mapping[str, Sequence[Card]], evidence: Evidence, painter_of: Callable[[str], "Painter"]
) -> Pictures:
    """For the cards that matter most. `cards` are by step, and `painter_of` takes a model's name."""
    painter_of = cache(painter_of)
    tests = defaultdict(list)
    for test in evidence.tests:
        tests[tuple(test[key] for key in QUESTION)].append(test)
    findings = {tuple(row[key] for key in QUESTION): row for row in evidence.ranking}
    contrasts = {step: _by_card(rows) for step, rows in evidence.contrasts.items()}
    pictures = {}
    for step, card in _most_telling(cards):
        painter = painter_of(card.model)
        if step == CONCEPTS:
            pictures[step, card.id] = painter.of_concept(card, findings[card.id], tests[card.id])
        else:
            pictures[step, card.id] = painter.of_step(card, contrasts[step].get(card.id))
    return pictures


def _by_card(contrasts: Iterable[Row]) -> dict[CardId, Contrast]:
    return {(row["model"], row["class"], row["key"]): Contrast.model_validate(row["contrast"]) for row in contrasts}


def _most_telling(cards: Mapping[str, Sequence[Card]]) -> list[tuple[str, Card]]:
    every = [(step, card) for step, of_step in cards.items() for card in of_step]
    every.sort(key=lambda item: (not item[1].expectation, not item[1].matters, not item[1].advice, -item[1].weight))
    return every[:MOST_PICTURED]


class Painter:
    """Of one model's cards."""

    def __init__(self, record: ModelRecord, images: ImageCollection, shows_scans: bool, folder: Path = Path()) -> None:
        """`folder` is the report's."""
        self._model = record.model
        self._framing = record.model.info.framing
        self._selection = record.photos
        self._images = images
        self._folder = folder
        self._shows_scans = shows_scans

    def of_step(self, card: Card, contrast: Contrast | None) -> CardPictures:
        crops = [Picture(self._from_cell(cell), f"A crop for {card.name}") for cell in card.crops[:MOST_CROPS]]
        return CardPictures(crops, self._contrast(card, contrast))

    def of_concept(self, card: Card, finding: Row, tests: list[Row]) -> CardPictures:
        if card.key in self._selection.words:
            crops = self._word_crops(card)
        else:
            at_layer = [test["examples"] for test in tests if test["layer"] == finding["layer"]]
            crops = self._where_found(card, at_layer[0] if at_layer else [], finding["layer"])
        return CardPictures(list(crops), self._contrast(card, contrast_of(finding, tests)))

    def _from_cell(self, cell: Any) -> str:
        """A study's table has the path of a file, and a call's has the pixels."""
        with Image.open(self._folder / cell) if isinstance(cell, str) else as_image(cell) as image:
            return data_address(fitted_to(image, CROP_SIDE))

    def _word_crops(self, card: Card) -> Iterator[Picture]:
        for crop in self._selection.words[card.key].regions.crops[:MOST_CROPS]:
            if self._may_show(image := self._images[crop.photo]):
                picture = crop.of(image.picture(), (CROP_SIDE, CROP_SIDE))
                yield Picture(data_address(picture), f"A crop for {card.name}")

    def _where_found(self, card: Card, examples: list[Row], layer: str) -> Iterator[Picture]:
        """The concept's own images come first. All are bright where its detector reads high."""
        for role, name in (("concept", card.key), ("class", card.target_class)):
            of_role = [example for example in examples if example["role"] == role]
            files = (self._selection.concepts if role == "concept" else self._selection.classes)[name].files
            for example in of_role:
                if self._may_show(image := self._images[example["sha256"]]):
                    usual_peak = np.median([max(other["presence"]) for other in of_role])
                    share = self._on_grid(example["presence"], layer, usual_peak)
                    picture = lit(self._picture(image, CROP_SIDE), share)
                    yield Picture(data_address(picture), f"Where {card.name} was found in {files[example['sha256']]}")

    def _contrast(self, card: Card, contrast: Contrast | None) -> list[Picture]:
        if not contrast:
            return []
        sides = contrast.with_cue, contrast.without
        images = [self._made(side, card) for side in sides]
        if not all(map(self._may_show, images)):
            return []
        pictures = [self._picture(image, CONTRAST_SIDE) for image in images]
        if contrast.layer:
            share = self._on_grid(contrast.presence, contrast.layer, max(contrast.presence))
            pictures[1] = greyed_out(pictures[1], share)
        titles = TITLES.get(contrast.test, USUAL_TITLES)
        return [
            Picture(data_address(picture), title, self._answer(side, card))
            for picture, title, side in zip(pictures, titles, sides, strict=True)
        ]

    def _made(self, side: Side, card: Card) -> InputImage:
        if side.sha256 in self._images:
            return self._images[side.sha256]
        if side.cover:
            return self._images[self._images.add_covered(side.cover)]
        addition = self._selection.concepts[card.key].addition
        assert addition
        return self._images[self._images.add_edited(side.original, addition)]

    def _answer(self, side: Side, card: Card) -> str:
        if side.answer is None:
            return f"{card.target_class}: {side.value:.3g}"
        if side.answer == self._model.labels[card.target_class]:
            return f"{card.target_class} ({side.value:.0%})"
        names = dict(enumerate(self._model.class_names or ())) | {NO_CLASS: "no class"}
        names |= {label: name for name, label in self._model.labels.items()}
        return f"{names.get(side.answer, f'class {side.answer}')} ({card.target_class} {side.value:.0%})"

    def _may_show(self, image: InputImage) -> bool:
        """A cover may bring a part of another scan along."""
        may_show_text = image.may_show_text or bool(image.donor and image.donor.may_show_text)
        return self._framing.rank > 1 and (self._shows_scans or not may_show_text)

    def _picture(self, image: InputImage, side: int) -> Image.Image:
        return fitted_to(as_image(displayable(image.decoded(self._framing))), side)

    def _on_grid(self, presence: Sequence[float], layer: str, peak: float) -> Floats | None:
        """As a share of the peak. A flat layer has no grid."""
        grid = grid_of(self._model.info.shape_of(layer), self._framing.height, self._framing.width)
        return (np.array(presence) / (peak or 1))[-math.prod(grid) :].reshape(grid) if grid else None
