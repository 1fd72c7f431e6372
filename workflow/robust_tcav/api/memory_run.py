"""A study's stages in turn, on a store in memory."""

from collections.abc import Iterator

from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.results import Fitted, Results
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.tables import Table
from robust_tcav.inputs.comparisons import COMPARISON_COLUMNS
from robust_tcav.report.found_photos import found_photos
from robust_tcav.report.notes import warnings_of
from robust_tcav.report.record import ModelRecord
from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.scores.columns import SCORE_TABLES, Row
from robust_tcav.scores.design import permutations_for
from robust_tcav.scores.findings import ranked
from robust_tcav.scores.standards import Standards
from robust_tcav.stages.fit_cavs import Fitting
from robust_tcav.stages.fit_detectors import DetectorsAt
from robust_tcav.stages.gather_reliance import as_table, examples_in, question_rows
from robust_tcav.stages.gather_scores import as_tables, class_rows
from robust_tcav.stages.judge_expectations import expectations_table
from robust_tcav.stages.reliance_analysis import RelianceAnalysis
from robust_tcav.stages.score_class import score_class
from robust_tcav.study.reliance import RelianceSettings


class MemoryRun:
    def __init__(self, memory: MemoryStore, erasing: RelianceSettings | None) -> None:
        self._memory, self._model, self._album, self._analysis = memory, memory.model, memory.album, memory.analysis
        self._reliance = RelianceAnalysis(memory.analysis, (erasing or RelianceSettings()).photos)
        self._store, self._erases, self._erased = memory.store, bool(erasing), list[Row]()

    def results(self, standards: dict[str, Standards]) -> Results:
        analysis, model, name, models = self._analysis, self._model, self._model.name, self._memory.records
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
        analysis = self._analysis
        concepts, controls = self._cavs(analysis.concept_fittings()), self._cavs(analysis.control_fittings())
        detectors = self._memory.detectors(with_chance=True) if self._erases else {}
        permutations, rows = permutations_for(analysis.test_count()), list[tuple[str, Row]]()
        for name in self._memory.classes():
            scored = score_class(self._store, analysis.scoring(name, permutations), concepts, controls)
            rows += class_rows(self._model.name, record, name, scored)
            self._erased += self._erasures(name, detectors)
        return concepts, as_tables(rows, SCORE_TABLES | {"comparisons": COMPARISON_COLUMNS})

    def _cavs(self, fittings: dict[str, Fitting]) -> CavsAt:
        return {
            name: {layer: [*each.contrasts(self._store, layer)] for layer in each.layers}.__getitem__
            for name, each in fittings.items()
        }

    def _erasures(self, name: str, detectors: dict[str, list[DetectorsAt]]) -> Iterator[Row]:
        eraser, chances = self._memory.eraser, {}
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
                self._album.add_edited(photos)
            keys = {"model": self._model.name, "concept": concept}
            yield from (keys | row for row in test.rows(self._model.loaded, self._memory.pixels))
