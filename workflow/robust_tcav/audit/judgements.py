"""Where a model agrees with an expert and where it does not, in words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from robust_tcav.core.tables import QUESTION, Row, Table, Tables
from robust_tcav.reliance.columns import ADD, COMPARE, ERASE, TRANSFER
from robust_tcav.reliance.effect_sizes import DOES_NOT_RELY
from robust_tcav.reliance.findings import PIXELS
from robust_tcav.reliance.sentences import advice_for, effect_text, reliance_text
from robust_tcav.reliance.thresholds import GAP_SHARE

KINDS = {"expects": "expected", "rejects": "rejected"}
RESULTS = {"agrees": "PASS", "disagrees": "FAIL", "inconclusive": "INCONCLUSIVE"}
UNMATCHED = "The comparison is not matched on the class, so the concept may only correlate with it."


@dataclass(frozen=True)
class Judgement:
    model: str
    target_class: str
    concept: str
    kind: str  # expected or rejected
    word: str  # agrees, disagrees or inconclusive
    finding: str
    doubts: list[str]
    measurements: list[str]
    is_mirrored: bool  # it only repeats what is said of the model's other class

    @property
    def question(self) -> str:
        return f"“{self.concept}” for “{self.target_class}” in {self.model}"

    @property
    def demand(self) -> str:
        return f"{'should' if self.kind == 'expected' else 'should not'} use “{self.concept}” for “{self.target_class}”"

    @property
    def numbers(self) -> str:
        return f"Reliance {'; '.join(self.measurements)}."


def find_judgements(tables: Tables) -> list[Judgement]:
    if "expectations" not in tables:
        return []
    comparisons = tables["comparisons"].assign(confounded=confounded(tables["comparisons"])).set_index(QUESTION)
    ranking = {tuple(row[key] for key in QUESTION): row for row in tables["ranking"].to_dict("records")}
    judgements = []
    for (model, name, concept), table in tables["expectations"].groupby(QUESTION, sort=False):
        layers = table.to_dict("records")
        decided = ranking[model, name, concept]
        kind = KINDS[layers[0]["expectation"]]
        word = layers[0]["judgement"]
        finding = advice_for(layers[0]["obstacle"], decided["test"]) if word == "inconclusive" else _finding(decided)
        doubts = [UNMATCHED] if comparisons.loc[(model, name, concept), "confounded"] else []
        measurements = [f"by erasing at {row['layer']} {reliance_text(row)}" for row in layers]
        if decided["test"] != ERASE:
            places = {ADD: f"by adding at {decided['layer']}", COMPARE: "against the negatives"}
            places[TRANSFER] = f"by transfer at {decided['layer']}"
            where = places.get(decided["test"], "in the pixels")
            measurements.insert(0, f"{where} {reliance_text(decided)}")
        judgements.append(
            Judgement(model, name, concept, kind, word, finding, doubts, measurements, decided["mirrored"])
        )
    return judgements


def _finding(row: Row) -> str:
    if row["finding"] == DOES_NOT_RELY:
        if row["test"] == COMPARE:
            return "It shows in the pixels, but no layer detects it, and its images get the negatives' answers."
        where = "in the pixels" if row["evidence"] == PIXELS else "at every layer that detects it"
        if row["minimum_is_given"]:
            return f"Its effect is below the minimum of {row['min_reliance']:.2g} {where}."
        return f"Its effect is at most {GAP_SHARE:.0%} of the class's gap {where}."
    effect = effect_text(row)
    return f"{effect[0].upper()}{effect[1:]}." if row["evidence"] == PIXELS else f"At {row['layer']}, {effect}."


def side_by_side(tables: Tables) -> dict[str, dict[str, Any]]:
    """By class: each model's row of `classes`, and the judgements by concept and model."""
    classes = tables["classes"].set_index(["class", "model"])
    found: dict[str, dict[str, Any]] = {}
    for judgement in find_judgements(tables):
        of_class = found.setdefault(judgement.target_class, {"models": {}, "concepts": {}})
        of_class["models"][judgement.model] = classes.loc[judgement.target_class, judgement.model].to_dict()
        of_class["concepts"].setdefault((judgement.concept, judgement.kind), {})[judgement.model] = judgement
    return found


def confounded(comparisons: Table) -> pd.Series:
    """Once matched on the class, a difference in predictions is what the audit is looking for."""
    return comparisons["predictions_differ"].eq(True) & ~comparisons["matched_on_class"]
