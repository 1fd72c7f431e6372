"""One model's store in memory, and the stages that every Python function starts with."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from robust_tcav.api.model import Model
from robust_tcav.backends.outputs import target_of
from robust_tcav.core.tables import NamedRow
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.image import ImageCollection
from robust_tcav.reliance.analysis import RelianceAnalysis
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.negatives import background_of
from robust_tcav.report.card_pictures import Painter
from robust_tcav.report.notes import warnings_of
from robust_tcav.steps.analysis import Analysis
from robust_tcav.steps.record import ModelRecord
from robust_tcav.store.extraction import extract
from robust_tcav.store.memory import MemoryRowStore
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import ExtractionSettings, RequiredRows
from robust_tcav.store.stored_model import StoredModel
from robust_tcav.tcav.analysis import TcavAnalysis
from robust_tcav.tcav.columns import SCORE_TABLES
from robust_tcav.tcav.score import score_class
from robust_tcav.tcav.tables import as_tables, class_rows


class MemoryStore:
    """It starts with the concepts' images and the negatives."""

    def __init__(self, model: Model, images: ImageCollection, analysis: Analysis) -> None:
        self.model = model
        self.analysis = analysis
        self.store = Store(Path(), MemoryRowStore)
        self.stored = StoredModel(model.loaded, self.store, images, analysis.model.layers)
        keys = {"gradient": analysis.gradient, "model": analysis.model, "photos": analysis.selection}
        self.records = {model.name: ModelRecord.model_validate({"source": model.name} | keys)}
        self._predictions: list[NamedRow] = []
        self._kept = set(self._extracted({}).labels_of)

    def keep(self, photos: Iterable[str]) -> None:
        """Hold the activations of these images too, while the classes come and go."""
        added = [photo for photo in dict.fromkeys(photos) if photo not in self._kept]
        self.stored.fill(added, self.analysis.model.layers, with_logits=True)
        self._kept.update(added)

    def classes(self) -> Iterator[str]:
        """Each in turn, with its images in the store, so that memory holds one class at a time."""
        for name, class_images in self.analysis.selection.classes.items():
            required = self._extracted({name: class_images})
            yield name
            for photo in class_images.files.keys() - self._kept:
                for row_store in required.row_stores(photo):
                    del row_store.index[photo]

    def checked_classes(self, analysis: TcavAnalysis) -> Iterator[str]:
        """As `classes`, for a step that scores nothing. `doubts` then knows how well the model does on them."""
        for name in self.classes():
            predictions = score_class(self.store, analysis.scoring(name, 0), {}, {})
            self._predictions += class_rows(self.model.name, self.records[self.model.name], name, predictions)
            yield name

    def doubts(self) -> list[str]:
        return [
            note.text for note in warnings_of(self.records, as_tables(self._predictions, SCORE_TABLES)) if note.serious
        ]

    def painter(self, shows_scans: bool) -> Painter:
        return Painter(self.records[self.model.name], self.stored.photos, shows_scans)

    def detectors(self) -> dict[str, DetectorsAt]:
        """By concept."""
        reliance = RelianceAnalysis(self.analysis)
        detectors: dict[str, DetectorsAt] = {}
        for first in dict.fromkeys(reliance.first_with_same_negatives.values()):
            negatives = reliance.negatives(first)
            backgrounds = {layer: background_of(self.store, negatives, layer) for layer in negatives.shapes}
            for name in (name for name, shared in reliance.first_with_same_negatives.items() if shared == first):
                concept = reliance.concept(name)
                detectors[name] = {
                    layer: concept.detectors(self.store, layer, negatives, background)
                    for layer, background in backgrounds.items()
                }.__getitem__
        return {name: detectors[name] for name in reliance.first_with_same_negatives}

    def _extracted(self, classes: dict[str, ImageSet]) -> RequiredRows:
        analysis = self.analysis
        settings = ExtractionSettings(target=target_of(analysis.gradient), stores=Path(), audited=analysis.audited)
        selection = analysis.selection.model_copy(update={"classes": classes})
        rows = settings.required_rows(selection, analysis.model, self.store)
        extract(self.model.loaded, self.model.name, rows, self.stored.pixels)
        return rows
