"""One model's store in memory, and the stages that every Python function starts with."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from robust_tcav.api.album import Album
from robust_tcav.api.model import Model
from robust_tcav.inputs.folders import PhotoSet
from robust_tcav.report.record import ModelRecord
from robust_tcav.scores.outputs import target_of
from robust_tcav.stages.analysis import Analysis
from robust_tcav.stages.describe_negatives import background_of
from robust_tcav.stages.erasure import Eraser
from robust_tcav.stages.fit_detectors import ConceptPhotos, DetectorsAt, RandomPhotos
from robust_tcav.stages.reliance_analysis import RelianceAnalysis
from robust_tcav.store.extraction import extract
from robust_tcav.store.memory import MemoryShelf
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import ExtractionSettings, RequiredRows


class MemoryStore:
    """It starts with the concepts' photos and the negatives."""

    def __init__(self, model: Model, album: Album, analysis: Analysis) -> None:
        self.model, self.album, self.analysis = model, album, analysis
        self.store, self.pixels = Store(Path(), MemoryShelf), partial(album.pixels, framing=model.info.framing)
        self.eraser = Eraser(self.store, model.loaded, self.pixels)
        keys = {"gradient": analysis.gradient, "model": analysis.model, "photos": analysis.selection}
        self.records = {model.name: ModelRecord.model_validate({"source": model.name} | keys)}
        for photos in (*analysis.selection.concepts.values(), *analysis.selection.twins.values()):
            album.add_edited(photos)
        self._kept = self._extracted({}).labels_of.keys()

    def classes(self) -> Iterator[str]:
        """Each in turn, with its photos in the store, so that memory holds one class at a time."""
        for name, own in self.analysis.selection.classes.items():
            required = self._extracted({name: own})
            yield name
            for photo in own.files.keys() - self._kept:
                for shelf in required.shelves(photo):
                    del shelf.index[photo]

    def detectors(self, with_chance: bool = False) -> dict[str, list[DetectorsAt]]:
        """By concept: its own, and then perhaps those of the random concepts."""
        reliance, detectors = RelianceAnalysis(self.analysis), dict[str, list[DetectorsAt]]()
        for first in dict.fromkeys(reliance.background_of.values()):
            negatives = reliance.negatives(first)
            usual = {layer: background_of(self.store, negatives, layer) for layer in negatives.shapes}
            sharing = [name for name, own in reliance.background_of.items() if own == first]
            sets: Iterable[RandomPhotos | ConceptPhotos] = (
                *map(reliance.concept, sharing),
                *[reliance.random_concepts(first)] * with_chance,
            )
            fitted: list[DetectorsAt] = [
                {layer: each.detectors(self.store, layer, negatives, own) for layer, own in usual.items()}.__getitem__
                for each in sets
            ]
            detectors |= {name: [each, *fitted[len(sharing) :]] for name, each in zip(sharing, fitted, strict=False)}
        return {name: detectors[name] for name in reliance.background_of}

    def _extracted(self, classes: dict[str, PhotoSet]) -> RequiredRows:
        analysis, given = self.analysis, self.album.photos
        settings = ExtractionSettings(target=target_of(analysis.gradient), stores=Path(), audited=analysis.audited)
        selection = analysis.selection.model_copy(update={"classes": classes})
        rows = settings.required_rows(selection, analysis.model, self.store)
        self.model.check_range([given[photo] for photo in rows.missing() if photo in given])
        extract(self.model.loaded, self.model.name, rows, self.pixels)
        return rows
