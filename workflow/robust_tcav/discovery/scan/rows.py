"""The rows of a scan. Words are chosen on the described images, and measured on the others."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.messages import OngoingCount
from robust_tcav.core.shuffling import shuffled
from robust_tcav.discovery.ranking import ranked_findings
from robust_tcav.discovery.scan.analysis import ScannedClass, ScanTask
from robust_tcav.discovery.scan.screening import Screen
from robust_tcav.images.design import FEWEST_SCORED, FEWEST_TESTED, Design
from robust_tcav.images.folders import joined
from robust_tcav.images.word_regions import FoundWords, WordRegions
from robust_tcav.images.word_sources import usual_images
from robust_tcav.reliance.analysis import pooled_images
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.concept_detectors import ConceptImages, FittedDetectors, word_images
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.negatives import LayerImages, background_of
from robust_tcav.reliance.places import Places, grid_of
from robust_tcav.reliance.rows import LayerRow, Reliance
from robust_tcav.steps.base import Rows, note
from robust_tcav.steps.cards import contrast_row
from robust_tcav.store.stored_model import StoredModel

MOST_SCREENED, MOST_TESTED = 50, 50  # images of a class
SHOWN_CROPS, CROP_SIZE = 6, (128, 128)
MOST_SIMILAR = 5
FEWEST_WINS = 3  # crops: a word that is hardly ever the best one only comes near to what they show


class WordRow(Reliance):
    words: str
    rank: int
    finding: str
    share: float  # of the class's gap
    min_reliance: float
    obstacle: str | None
    similar_words: str | None  # they share its pattern, and were not tested apart
    layer: str
    concept_file: WordRegions


class CropRow(TypedDict):
    words: str
    sha256: str
    picture: NDArray[Any]


class Scanner:
    """Of one model. The store must hold the activations of `needed_images`."""

    def __init__(self, task: ScanTask, found: FoundWords, stored: StoredModel) -> None:
        self._task = task
        self._stored = stored
        self._shapes = {task.layer: task.shape}
        self._images = joined(task.images)
        self._found = found.within(self._images.files)  # a segmentation leaves some images out
        self._design = Design(groups=self._images.groups)
        self._detectors: dict[str, FittedDetectors] = {}
        self._count = OngoingCount()

    @property
    def needed_images(self) -> list[str]:
        return [*self._found.found_in, *self._usual.photos]

    def rows(self, of_class: ScannedClass) -> Rows:
        name = of_class.name
        framing = self._stored.model.framing
        photos = shuffled(self._task.images[name].files, self._task.seed, "reliance")
        described = self._design.related(photos, self._found.found_in)  # with their near-duplicates
        seen = set(described)
        held_out = [photo for photo in photos if photo not in seen][:MOST_TESTED]
        if not grid_of(self._task.shape, framing.height, framing.width):
            yield note(f"Skipped {self._task.layer}: it has no grid of positions. Choose a feature map or tokens.")
        elif len(photos) < FEWEST_SCORED or min(len(described), len(held_out)) < FEWEST_TESTED:
            need = f"at least {FEWEST_SCORED} images, and several groups if they have any"
            yield note(f"Skipped “{name}”: it needs {need}. About 100 images is usual.")
        elif not of_class.gap.others:
            yield note(f"Skipped “{name}”: there are no other images to compare it with. Add negatives.")
        elif not (chosen := self._chosen(of_class, described[:MOST_SCREENED])):
            yield note(f"No word sets the images of “{name}” apart. Add images, or words that suit them.")
        else:
            for table, row in self._measured(of_class, chosen, held_out):
                yield table, {"class": name, **row}

    def _chosen(self, of_class: ScannedClass, described: list[str]) -> dict[str, list[str]]:
        """The words to test, each with those that share its pattern. The one that wins most crops names them."""
        task = self._task
        added = {words: list[str]() for words in task.added if words in self._found.crops}
        if not (screen := self._screen):
            return added
        store = self._stored.store
        gradients = store.gradients(task.layer, of_class.label, task.target).rows(described)
        others = [photo for photo in self._usual.photos if photo not in task.images[of_class.name].files]
        estimates = screen.estimates(
            self._usual.places(store, task.layer, described),
            Places(gradients, task.shape),
            self._usual.places(store, task.layer, others),
            task.seed,
        )
        estimate_of = dict(zip(screen.words, estimates, strict=True))
        wins = self._found.wins
        candidates = [words for words in screen.words if not _names_class(words, of_class.name)]
        groups = screen.merged(sorted(candidates, key=lambda words: -wins[words]))
        named = [words for words in groups if wins[words] >= FEWEST_WINS and estimate_of[words] > 0]
        best = sorted(named, key=lambda words: -estimate_of[words])[: task.best]
        return added | {words: groups[words] for words in best}

    def _measured(self, of_class: ScannedClass, chosen: dict[str, list[str]], held_out: list[str]) -> Rows:
        erased = {words: self._erased(of_class, words, held_out) for words in chosen}
        for finding in ranked_findings(of_class.gap.rows(self._stored), of_class.min_reliance, erased, {}):
            words = finding["concept"]
            row: WordRow = {
                "words": words,
                "rank": finding["rank"],
                "finding": finding["finding"],
                "reliance": finding["reliance"],
                "reliance_low": finding["reliance_low"],
                "reliance_high": finding["reliance_high"],
                "share": finding["share"],
                "min_reliance": finding["min_reliance"],
                "photos": finding["photos"],
                "right_before": finding["right_before"],
                "right_after": finding["right_after"],
                "obstacle": finding["obstacle"],
                "similar_words": ", ".join(chosen[words][:MOST_SIMILAR]) or None,
                "layer": self._task.layer,
                "concept_file": self._found.regions(words),
            }
            yield "scan", row
            yield contrast_row(words, finding["contrast"])
            yield from (("scan_examples", crop) for crop in self._crops(words, of_class.name))

    def _erased(self, of_class: ScannedClass, words: str, held_out: list[str]) -> list[LayerRow]:
        self._count.show(f"scan: testing “{words}” for “{of_class.name}”")
        concept = self._concept(words)
        if words not in self._detectors:
            store = self._stored.store
            self._detectors[words] = concept.detectors(store, self._task.layer, self._usual, self._background)
        tests = LayerTests(
            shapes=self._shapes,
            photos=held_out,
            design=self._design,
            seed=self._task.seed,
            label=of_class.label,
            others=[],
            concept_photos=concept.photos,
            negatives=[],
            is_isolated=True,
            words_are_shown=words not in self._found.absent,
            most_photos=len(held_out),
        )
        return list(tests.rows(self._stored, lambda _: self._detectors[words]))

    def _crops(self, words: str, name: str) -> Iterator[CropRow]:
        """The best that stood for it, with the class's own first."""
        crops = sorted(self._found.crops[words], key=lambda crop: crop.photo not in self._task.images[name].files)
        for crop in crops[:SHOWN_CROPS]:
            picture = crop.of(self._stored.photos[crop.photo].picture(), CROP_SIZE)
            yield {"words": words, "sha256": crop.photo, "picture": np.asarray(picture)}

    def _concept(self, words: str) -> ConceptImages:
        regions = self._found.regions(words)
        sizes = {crop.photo: self._sizes[crop.photo] for crop in regions.crops}
        framing = self._stored.model.framing
        return word_images(regions, sizes, self._task.layer, framing, self._shapes, self._design, self._task.seed)

    @cached_property
    def _sizes(self) -> dict[str, tuple[int, int]]:
        return {photo: self._stored.photos.size_of(photo) for photo in self._found.found_in}

    @cached_property
    def _usual(self) -> LayerImages:
        task = self._task
        sets = usual_images(task.images, self._found.found_in, task.negatives, task.seed)
        return pooled_images(sets, self._shapes, task.seed)

    @cached_property
    def _background(self) -> Background:
        return background_of(self._stored.store, self._usual, self._task.layer)

    @cached_property
    def _screen(self) -> Screen | None:
        found = self._found
        shown = [words for words in self._task.vocabulary if words in found.crops and words not in found.absent]
        if not shown:
            return None
        store = self._stored.store
        concepts = {words: self._concept(words) for words in shown}
        return Screen.of(
            concepts, store, self._task.layer, self._usual.places(store, self._task.layer), self._background
        )


def _names_class(words: str, name: str) -> bool:
    """That “dogs” relies on “a dog” tells nobody anything."""

    def bare(text: str) -> str:
        return re.sub(r"^(an?|the) |s$", "", " ".join(re.findall(r"[^\W_]+", text.lower())))

    return bare(words) == bare(name)
