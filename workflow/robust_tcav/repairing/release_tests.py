"""The release check's tests, run on the original and on the repaired model.

The tuning never saw the images that they edit. A folder's comparison with its negatives is the one test that edits
nothing, and it takes the same images as the subspace did.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from robust_tcav.audit.expectations import judgement_of
from robust_tcav.audit.judgements import RESULTS
from robust_tcav.audit.release import INCONCLUSIVE, PASS, Check, Release, working_checks
from robust_tcav.backends.predictions import class_row, only_answer, predictions
from robust_tcav.core.tables import ENDS, QUESTION, Row, Table
from robust_tcav.images.editing import Addition
from robust_tcav.reliance.analysis import rows_of
from robust_tcav.reliance.background import Background
from robust_tcav.reliance.columns import ADDITIONS, BLANK, COMPARE, PART_KINDS, PIXEL_TESTS, TRANSFER
from robust_tcav.reliance.concept_detectors import DetectorsAt, FittedDetectors
from robust_tcav.reliance.effect_sizes import judged_effects
from robust_tcav.reliance.findings import deciding_tests, ranked
from robust_tcav.reliance.layer_tests import LayerTests
from robust_tcav.reliance.negatives import background_of
from robust_tcav.reliance.pixel_test import PixelTest
from robust_tcav.reliance.rows import PartRow
from robust_tcav.reliance.sentences import advice_for
from robust_tcav.reliance.tables import reliance_tables, with_keys
from robust_tcav.repairing.analysis import ReleaseTests
from robust_tcav.repairing.rows import Estimate, MeasureRow, before_and_after, measure_row
from robust_tcav.repairing.settings import EXPECTED, ONLY_ADDED, OTHER, RELEASE, REMOVED, WORKS
from robust_tcav.store.stored_model import StoredModel

MODEL = "the new model"


@dataclass(frozen=True)
class Outcome:
    """Of one model."""

    findings: dict[tuple[str, str], Row]  # by class and concept
    pixel_effects: list[Row]
    checks: list[Check]

    @property
    def faults(self) -> list[Check]:
        return [check for check in self.checks if check.result != PASS and check.kind != "rejected"]


def release_rows(
    tests: ReleaseTests,
    original: StoredModel,
    repaired: StoredModel,
    detectors: Mapping[str, DetectorsAt],
    additions: Mapping[str, Addition],
) -> Iterator[MeasureRow]:
    """`detectors` are the original's. They place the covers for both models, so both get the same covers.

    Stand-ins go by each model's own answers, since the original may take any image with the cue for the class.
    """
    silenced = repaired.model.info.repaired_layers
    before = _outcome(tests, original, {}, original, detectors, additions, silenced)
    after = _outcome(tests, repaired, _fitted_afresh(tests, repaired), original, detectors, additions, silenced)
    for (name, concept), new in after.findings.items():
        if old := before.findings.get((name, concept)):
            yield _finding_row(tests, name, concept, old, new)
    yield from _pixel_rows(tests.removed, before.pixel_effects, after.pixel_effects)
    known = {check.demand for check in before.faults}
    for fault in after.faults:
        if fault.demand not in known:
            yield measure_row(WORKS, reason=fault.failure)
    failures = [check.failure for check in after.checks if check.result != PASS]
    row = measure_row(RELEASE, reason=failures[0] if failures else None)
    row["finding_before"] = Release(before.checks).result
    row["finding_after"] = Release(after.checks).result
    yield row


def _fitted_afresh(tests: ReleaseTests, of: StoredModel) -> dict[str, DetectorsAt]:
    backgrounds: dict[tuple[str, ...], Background] = {}

    @cache
    def detectors(name: str, layer: str) -> FittedDetectors:
        concept = tests.in_layers[name]
        of.fill([*concept.photos.photos, *concept.photos.twins, *concept.negatives.photos], concept.layers, True)
        if (key := (layer, *concept.negatives.photos)) not in backgrounds:
            backgrounds[key] = background_of(of.store, concept.negatives, layer)
        return concept.photos.detectors(of.store, layer, concept.negatives, backgrounds[key])

    return {name: partial(detectors, name) for name in tests.in_layers}


def _outcome(
    tests: ReleaseTests,
    of: StoredModel,
    refitted: Mapping[str, DetectorsAt],
    original: StoredModel,
    detectors: Mapping[str, DetectorsAt],
    additions: Mapping[str, Addition],
    silenced: list[str],
) -> Outcome:
    rows: dict[str, list[Row]] = {kind: [] for kind in PART_KINDS}
    for part in tests.parts:
        task = part.task
        if isinstance(task, LayerTests):
            of.fill([*task.photos, *task.others], task.shapes, with_logits=True)
        found: Iterator[PartRow]
        if isinstance(task, PixelTest):
            found = task.rows(of, detectors[part.concept], additions.get(part.concept), original)
        else:
            found = rows_of(task, of, refitted.get(part.concept, detectors[part.concept]), additions)
        rows[part.kind] += with_keys(found, MODEL, part.name, part.concept)
    tables = reliance_tables(rows)
    # Blanking has no control, so it says nothing where it is a concept's only test.
    tables["effects"] = tables["effects"].groupby(QUESTION).filter(lambda tested: (tested["test"] != BLANK).any())
    findings: dict[tuple[str, str], Row] = {}
    pixel_effects = []
    if len(tables["effects"]):
        effects = judged_effects(tables, {MODEL: tests.thresholds})
        effects = effects[effects["head"] == of.model.info.head]
        pixel_effects = effects[effects["test"].isin(PIXEL_TESTS) & (effects["photos"] > 0)].to_dict("records")
        for row in ranked(tables, {MODEL: tests.thresholds}).to_dict("records"):
            of_question = effects[(effects["class"] == row["class"]) & (effects["concept"] == row["concept"])]
            findings[row["class"], row["concept"]] = row | largest_effect(of_question, silenced)
    checks = [
        *_rejections(tests, findings),
        *working_checks(MODEL, _classes(tests, of), tables["gaps"], tests.thresholds),
    ]
    return Outcome(findings, pixel_effects, checks)


def largest_effect(effects: Table, silenced: list[str]) -> Row:
    """The largest share of the gap that a deciding test reads, or NaN if none could read it.

    A layer test reads nothing at a repaired layer, so those are left out for both models. Tuning also silences erasing
    and adding at later layers, so a folder's transfers count too, and so does the comparison with its negatives.
    """
    tests = effects.to_dict("records")
    candidates = [*deciding_tests(tests), *(test for test in tests if test["test"] == TRANSFER)]
    counted = [test for test in candidates if test["photos"] and test["layer"] not in silenced]
    if any(test["detected"] and not test["own_negatives"] for test in tests):
        counted += [test for test in tests if test["test"] == COMPARE]
    return {
        "size": max((abs(test["share"]) for test in counted), default=math.nan),
        "size_high": max((max(-test["share_low"], test["share_high"]) for test in counted), default=math.nan),
        "is_only_added": bool(counted) and all(test["test"] in ADDITIONS for test in counted),
    }


def _rejections(tests: ReleaseTests, findings: Mapping[tuple[str, str], Row]) -> Iterator[Check]:
    """Failures come first."""
    checks = []
    for name, thresholds in tests.thresholds.items():
        for concept in thresholds.rejected:
            question = f"“{concept}” for “{name}”"
            if not (row := findings.get((name, concept))):
                result, failure = INCONCLUSIVE, f"{question} was not tested"
            else:
                result = RESULTS[judgement_of("rejects", row["finding"])]
                failure = f"{question} is above the minimum"
                if result == INCONCLUSIVE:
                    failure = f"{question} is not cleared. {advice_for(row['obstacle'], row['test']).rstrip('.')}"
            checks.append(Check(MODEL, "rejected", question, result, "", failure))
    return iter(sorted(checks, key=lambda check: check.result == INCONCLUSIVE))


def _classes(tests: ReleaseTests, of: StoredModel) -> Table:
    head = of.model.info.head
    every_logit = of.logits(tests.testing.labelled)
    rows = []
    for name in tests.thresholds:
        label = tests.testing.labels[name]
        answers = predictions(of.logits(tests.testing.photos[name]), label, head)
        counts = class_row(answers, only_answer(every_logit, label, head), label, tests.class_names, head)
        rows.append({"model": MODEL, "class": name, "only_answer": None} | counts)
    return pd.DataFrame(rows)


def _finding_row(tests: ReleaseTests, name: str, concept: str, old: Row, new: Row) -> MeasureRow:
    is_expected = tests.thresholds[name].expectations.get(concept) == "expects"
    measure = REMOVED if concept in tests.removed else EXPECTED if is_expected else OTHER
    row = _changed(measure, "reliance", old, new)
    if math.isnan(old["size"]) or math.isnan(new["size"]):
        row = measure_row(measure, name=name, concept=concept)
    row["layer"] = None if new["test"] in PIXEL_TESTS else new["layer"]
    row["evidence"] = new["evidence"]
    row["reason"] = ONLY_ADDED if new["is_only_added"] else None
    row["share_before"] = old["size"]
    row["share_after"] = new["size"]
    row["share_after_high"] = new["size_high"]
    row["finding_before"] = old["finding"]
    row["finding_after"] = new["finding"]
    return row


def _pixel_rows(removed: list[str], before: list[Row], after: list[Row]) -> Iterator[MeasureRow]:
    """For each pixel test of a removed concept: where it raised a class most, before and after."""
    for concept, test in dict.fromkeys((row["concept"], row["test"]) for row in before if row["concept"] in removed):
        olds, news = (
            [row for row in rows if (row["concept"], row["test"]) == (concept, test)] for rows in (before, after)
        )
        old = max(olds, key=lambda row: row["reliance"])
        if news := [row for row in news if row["class"] == old["class"]]:
            new = max(news, key=lambda row: abs(row["reliance"]))
            yield _changed(f"{test} answers", "changed", old, new)
            yield _changed(f"{test} log-odds", "reliance", old, new)


def _changed(measure: str, key: str, old: Row, new: Row) -> MeasureRow:
    """The two intervals are joined as if they were independent. On the same images, that is cautious."""
    before, after = (Estimate(*(row[key + end] for end in ENDS)) for row in (old, new))
    change = after.value - before.value
    down = np.hypot(after.value - after.low, before.high - before.value)
    up = np.hypot(after.high - after.value, before.value - before.low)
    values = before_and_after(new["photos"], before, after, Estimate(change, change - down, change + up))
    return measure_row(measure, values, new["class"], new["concept"])
