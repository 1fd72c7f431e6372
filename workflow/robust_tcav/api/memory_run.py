"""A study's stages in turn, on a store in memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from robust_tcav.api.album import Album
from robust_tcav.api.model import Model
from robust_tcav.api.results import Fitted, Results
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.tables import Table
from robust_tcav.inputs.comparisons import COMPARISON_COLUMNS
from robust_tcav.inputs.folders import PhotoSet
from robust_tcav.report.found_photos import found_photos
from robust_tcav.report.notes import warnings_of
from robust_tcav.report.record import ModelRecord
from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.scores.columns import SCORE_TABLES, Row
from robust_tcav.scores.design import permutations_for
from robust_tcav.scores.findings import ranked
from robust_tcav.scores.outputs import target_of
from robust_tcav.scores.standards import Standards
from robust_tcav.stages.analysis import Analysis
from robust_tcav.stages.describe_negatives import background_of
from robust_tcav.stages.erasure import DetectorsAt, Eraser
from robust_tcav.stages.fit_cavs import Fitting
from robust_tcav.stages.fit_detectors import ConceptPhotos, RandomPhotos
from robust_tcav.stages.gather_reliance import as_table, examples_in, question_rows
from robust_tcav.stages.gather_scores import as_tables, class_rows
from robust_tcav.stages.judge_expectations import expectations_table
from robust_tcav.stages.reliance_analysis import RelianceAnalysis
from robust_tcav.stages.score_class import score_class
from robust_tcav.store.extraction import extract
from robust_tcav.store.memory import MemoryShelf
from robust_tcav.store.packs import Store
from robust_tcav.store.required_rows import ExtractionSettings, RequiredRows
from robust_tcav.study.reliance import RelianceSettings


class MemoryRun:
    def __init__(self, model: Model, album: Album, analysis: Analysis, erasing: RelianceSettings | None) -> None:
        self._model, self._album, self._analysis, self._erases = model, album, analysis, bool(erasing)
        self._reliance = RelianceAnalysis(analysis, (erasing or RelianceSettings()).photos)
        self._store, self._pixels = Store(Path(), MemoryShelf), partial(album.pixels, framing=model.info.framing)
        self._erased: list[Row] = []
        for photos in analysis.selection.concepts.values():
            album.add_stamped(photos)

    def results(self, standards: dict[str, Standards]) -> Results:
        analysis, model, name = self._analysis, self._model, self._model.name
        models = {
            name: ModelRecord(source=name, gradient=analysis.gradient, model=analysis.model, photos=analysis.selection)
        }
        concepts, tables = self._measure(models[name])
        tables |= {"stamp": as_table("stamp", [*self._stamp_rows()])} if self._reliance.stamps() else {}
        if self._erases:
            tables["reliance"] = as_table("reliance", self._erased)
            tables["ranking"] = ranked(tables, {name: {key: each.min_reliance for key, each in standards.items()}})
        if any(each.expectations for each in standards.values()):
            tables["expectations"] = expectations_table(tables, models, {name: standards})
        short = ShortAnswer(tables, models, {name: standards}, warnings_of(models, tables))
        cavs = {name: Fitted(model.info, analysis.model.layers, concepts, self._store, lambda: model)}
        photos = found_photos(short, examples_in(self._erased), lambda _, *photo: self._album.pixels(*photo))
        return Results(short, short.long_text(), lambda: photos, cavs)

    def _measure(self, record: ModelRecord) -> tuple[CavsAt, dict[str, Table]]:
        analysis, layers = self._analysis, self._analysis.model.layers
        of_concepts = self._extracted({}).labels_of
        concepts, controls = self._cavs(analysis.concept_fittings()), self._cavs(analysis.control_fittings())
        detectors = self._detectors() if self._erases else {}
        permutations, rows = permutations_for(analysis.test_count()), list[tuple[str, Row]]()
        for name, own in analysis.selection.classes.items():
            required = self._extracted({name: own})
            scored = score_class(self._store, analysis.scoring(name, permutations), concepts, controls)
            by_concept = class_rows(self._model.name, record, name, scored)
            rows += sorted(by_concept, key=lambda row: layers.index(row[1].get("layer", layers[0])))
            self._erased += self._erasures(name, detectors)
            for photo in own.files.keys() - of_concepts:  # so that memory holds one class at a time
                for shelf in required.shelves(photo):
                    del shelf.index[photo]
        return concepts, as_tables(rows, SCORE_TABLES | {"comparisons": COMPARISON_COLUMNS})

    def _extracted(self, classes: dict[str, PhotoSet]) -> RequiredRows:
        analysis, given = self._analysis, self._album.photos
        settings = ExtractionSettings(target=target_of(analysis.gradient), stores=Path(), audited=analysis.audited)
        selection = analysis.selection.model_copy(update={"classes": classes})
        rows = settings.required_rows(selection, analysis.model, self._store)
        self._model.check_range([given[photo] for photo in rows.missing() if photo in given])
        extract(self._model.loaded, self._model.name, rows, self._pixels)
        return rows

    def _cavs(self, fittings: dict[str, Fitting]) -> CavsAt:
        return {
            name: {layer: [*each.contrasts(self._store, layer)] for layer in each.layers}.__getitem__
            for name, each in fittings.items()
        }

    def _detectors(self) -> dict[str, tuple[DetectorsAt, DetectorsAt]]:
        """By concept: its own, and those of the random concepts."""
        reliance, store, detectors = self._reliance, self._store, dict[str, tuple[DetectorsAt, DetectorsAt]]()
        for first in dict.fromkeys(reliance.background_of.values()):
            negatives = reliance.negatives(first)
            usual = {layer: background_of(store, negatives, layer) for layer in negatives.shapes}
            sharing = [name for name, own in reliance.background_of.items() if own == first]
            sets: list[RandomPhotos | ConceptPhotos] = [
                reliance.random_concepts(first),
                *map(reliance.concept, sharing),
            ]
            by_chance, *own = (
                {layer: photos.detectors(store, layer, negatives, each) for layer, each in usual.items()}.__getitem__
                for photos in sets
            )
            detectors |= {name: (each, by_chance) for name, each in zip(sharing, own, strict=True)}
        return {name: detectors[name] for name in reliance.background_of}

    def _erasures(self, name: str, detectors: dict[str, tuple[DetectorsAt, DetectorsAt]]) -> Iterator[Row]:
        eraser, chances = Eraser(self._store, self._model.loaded, self._pixels), {}
        for concept, (own, random) in detectors.items():
            by_chance = self._reliance.erasure(name, concept, by_chance=True)
            if (key := (random, *by_chance.photos)) not in chances:
                chances[key] = list(by_chance.rows(eraser, random))
            rows = self._reliance.erasure(name, concept).rows(eraser, own)
            yield from question_rows((self._model.name, name, concept), rows, chances[key])

    def _stamp_rows(self) -> Iterator[Row]:
        for concept in self._reliance.stamps():
            test, stamped = self._reliance.stamp_test(concept)
            for photos in stamped:
                self._album.add_stamped(photos)
            keys = {"model": self._model.name, "concept": concept}
            yield from (keys | row for row in test.rows(self._model.loaded, self._pixels))
