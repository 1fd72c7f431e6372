"""A study's stages in turn, on a store in memory."""

from robust_tcav.api.memory_store import MemoryStore
from robust_tcav.api.results import ModelCavs, Results
from robust_tcav.audit.expectations import expectations_table
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.tables import NamedRow, Row, Table
from robust_tcav.images.comparisons import COMPARISON_COLUMNS
from robust_tcav.reliance.analysis import RelianceAnalysis, rows_of
from robust_tcav.reliance.columns import PART_KINDS, reliance_table_names
from robust_tcav.reliance.concept_detectors import DetectorsAt
from robust_tcav.reliance.findings import ranked
from robust_tcav.reliance.settings import RelianceSettings
from robust_tcav.reliance.tables import examples_in, reliance_tables, with_keys
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.report.card_pictures import Evidence, card_pictures
from robust_tcav.report.notes import warnings_of
from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.steps.record import ModelRecord
from robust_tcav.tcav.analysis import TcavAnalysis, permutations_for
from robust_tcav.tcav.columns import SCORE_TABLES
from robust_tcav.tcav.fitting import Fitting
from robust_tcav.tcav.score import score_class
from robust_tcav.tcav.tables import as_tables, class_rows


class MemoryRun:
    def __init__(self, memory: MemoryStore, analysis: TcavAnalysis, erasing: RelianceSettings | None) -> None:
        self._memory = memory
        self._model = memory.model
        self._analysis = analysis
        self._reliance = RelianceAnalysis(memory.analysis, (erasing or RelianceSettings()).photos)
        self._store = memory.store
        self._with_layer_tests = bool(erasing)
        self._tested: dict[str, list[Row]] = {kind: [] for kind in PART_KINDS}

    def results(self, thresholds: dict[str, Thresholds], shows_scans: bool) -> Results:
        analysis = self._analysis
        model = self._model
        name = self._model.name
        models = self._memory.records
        concepts, tables = self._measure(models[name], thresholds)
        has_twins = any(photos.has_twins for photos in analysis.selection.concepts.values())
        names = reliance_table_names(self._with_layer_tests, has_twins, bool(self._reliance.additions()))
        tables |= {key: table for key, table in reliance_tables(self._tested).items() if key in names}
        if self._with_layer_tests:
            tables["ranking"] = ranked(tables, {name: thresholds})
        if any(class_thresholds.expectations for class_thresholds in thresholds.values()):
            tables["expectations"] = expectations_table(tables, {name: thresholds})
        short = ShortAnswer(tables, models, {name: thresholds}, warnings_of(models, tables))
        cavs = {name: ModelCavs(model.info, analysis.model.layers, concepts, self._store, lambda: model)}
        evidence = Evidence(short.ranking, examples_in(self._tested))
        pictures = card_pictures(short.cards, evidence, lambda _: self._memory.painter(shows_scans))
        return Results(short, short.long_text(), lambda: pictures, cavs)

    def _measure(self, record: ModelRecord, thresholds: dict[str, Thresholds]) -> tuple[CavsAt, dict[str, Table]]:
        analysis = self._analysis
        concepts = self._cavs(analysis.concept_fittings())
        controls = self._cavs(analysis.control_fittings())
        detectors = self._memory.detectors() if self._with_layer_tests or analysis.selection.twins else {}
        for name in analysis.concepts_of if detectors else ():
            self._memory.keep(self._reliance.images.other_classes(name))
        permutations = permutations_for(analysis.test_count())
        rows: list[NamedRow] = []
        for name in self._memory.classes():
            scored = score_class(self._store, analysis.scoring(name, permutations), concepts, controls)
            rows += class_rows(self._model.name, record, name, scored)
            self._test(name, thresholds[name], detectors)
        return concepts, as_tables(rows, SCORE_TABLES | {"comparisons": COMPARISON_COLUMNS})

    def _cavs(self, fittings: dict[str, Fitting]) -> CavsAt:
        return {
            name: {layer: [*fitting.contrasts(self._store, layer)] for layer in fitting.layers}.__getitem__
            for name, fitting in fittings.items()
        }

    def _test(self, name: str, thresholds: Thresholds, detectors: dict[str, DetectorsAt]) -> None:
        for kind, concept, task in self._reliance.parts(name, thresholds, with_layer_tests=self._with_layer_tests):
            rows = rows_of(task, self._memory.stored, detectors.get(concept), self._reliance.additions())
            self._tested[kind] += with_keys(rows, self._model.name, name, concept)
