"""Where a model agrees with an expert and where it does not, in words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from robust_tcav.core.messages import listed
from robust_tcav.core.tables import Table, Tables
from robust_tcav.report.answers import alignment_text
from robust_tcav.report.notes import confounded
from robust_tcav.report.sentences import OBSTACLES as RELIANCE_OBSTACLES
from robust_tcav.report.sentences import effect_of_erasing, reliance_text
from robust_tcav.scores.columns import QUESTION
from robust_tcav.scores.design import FEWEST_SCORED
from robust_tcav.scores.expectations import NEAR_CHANCE
from robust_tcav.scores.findings import COUNTS_AGAINST, DOES_NOT_RELY, RELIES

KINDS = {"expects": "expected", "rejects": "rejected"}
RESULTS = {"agrees": "PASS", "disagrees": "FAIL", "inconclusive": "INCONCLUSIVE"}
AS_TEXT: dict[str, Callable[[Any], str]] = {"reliance": reliance_text, "alignment": alignment_text}
FEW_CASES = 20
UNMATCHED = "The comparison is not matched on the class, so the concept may only correlate with it."
OBSTACLES = {
    "zero gradient": "the gradient is zero for every photo. Check the model's file, or choose another layer",
    "few class photos": f"it rests on fewer than {FEWEST_SCORED} class photos. Add some",
    "noisy CAV": "a CAV that is little better than chance makes a significant effect look small. Add photos",
}


@dataclass(frozen=True)
class Judgement:
    model: str
    target_class: str
    concept: str
    kind: str  # expected or rejected
    word: str  # agrees, disagrees or inconclusive
    finding: str
    doubts: list[str]
    measure: str  # reliance or alignment
    layers: list[str]

    @property
    def question(self) -> str:
        return f"“{self.concept}” for “{self.target_class}” in {self.model}"

    @property
    def demand(self) -> str:
        return f"{'should' if self.kind == 'expected' else 'should not'} use “{self.concept}” for “{self.target_class}”"

    @property
    def line(self) -> str:
        return " ".join([f"{RESULTS[self.word]}: {self.model} {self.demand}.", self.finding, *self.doubts])

    @property
    def numbers(self) -> str:
        return f"{self.measure.capitalize()}: {'; '.join(self.layers)}."


def find_judgements(tables: Tables) -> list[Judgement]:
    if "expectations" not in tables:
        return []
    comparisons = tables["comparisons"].assign(confounded=confounded(tables["comparisons"])).set_index(QUESTION)
    classes, judgements = tables["classes"].set_index(["model", "class"]), []
    for (model, name, concept), rows in tables["expectations"].groupby(QUESTION, sort=False):
        first, comparison = rows.iloc[0], comparisons.loc[model, name, concept]
        kind, measure = KINDS[first["expectation"]], first["judged_by"]
        doubts = [UNMATCHED] if comparison["confounded"] else []
        if measure == "reliance":
            [ranked] = tables["ranking"].merge(rows[QUESTION][:1]).to_dict("records")
            finding = _reliance_finding(ranked, first["outcome"])
        else:
            finding = _finding(rows)
            doubts += _doubts(rows, comparison, classes.loc[model, name])
        layers = [
            f"{row['layer']} {AS_TEXT[measure](row)}, minimum {row[f'min_{measure}']:g}"
            for row in rows.to_dict("records")
        ]
        judgements.append(Judgement(model, name, concept, kind, first["judgement"], finding, doubts, measure, layers))
    return judgements


def _reliance_finding(row: dict[str, Any], outcome: str) -> str:
    if row["finding"] == DOES_NOT_RELY:
        return f"Its reliance is below the minimum of {row['min_reliance']:g} at every layer."
    if row["cleared_by_stamp"] and outcome == "below":
        return f"Erasure is borderline, but pasting it changes less than the minimum of {row['min_reliance']:g}."
    if row["finding"] not in (RELIES, COUNTS_AGAINST):
        return "Pasting it changes the model's answers." if outcome == "above" else RELIANCE_OBSTACLES[row["obstacle"]]
    if outcome == "inconclusive":
        return "The class relies on it at one layer, but it counts against the class at another."
    return f"At {row['layer']}, {effect_of_erasing(row)}."


def _finding(rows: Table) -> str:
    def at(outcome: str) -> str:
        return listed(list(rows.loc[rows["layer_outcome"] == outcome, "layer"]))

    outcome, is_rejected = rows["outcome"].iloc[0], rows["expectation"].iloc[0] == "rejects"
    if outcome == "above":
        return f"Its effect is above the minimum at {at('above')}."
    if outcome == "below":
        effect = "effect" if is_rejected else "effect towards the class"
        return f"Its {effect} is shown to be below the minimum at {at('below')}."
    if at("above"):
        return f"It raises the class by more than the minimum at {at('above')}, but lowers it as much elsewhere."
    clears = ", so the model does not pass" if is_rejected else ""
    return f"Its effect may be above or below the minimum at {at('inconclusive')}{clears}."


def _doubts(rows: Table, comparison: pd.Series, of_class: pd.Series) -> list[str]:
    doubts = []
    if rows["outcome"].iloc[0] == "above" and rows.query("layer_outcome == 'above'")["accuracy"].max() < NEAR_CHANCE:
        doubts.append("The CAV there is little better than chance, so its direction may not be the concept's.")
    if rows["outcome"].iloc[0] == "inconclusive":
        for obstacle, layers in rows.groupby("obstacle")["layer"]:
            doubts.append(f"At {listed(list(layers))} the narrow interval can mislead: {OBSTACLES[obstacle]}.")
    if rows["outcome"].iloc[0] == "below":
        if of_class["correct"] < of_class["photos"] / 2:
            doubts.append("The model gets most of this class wrong.")
        if not (rows["accuracy"] >= NEAR_CHANCE).any():
            doubts.append("No CAV is shown to find this concept, so a real effect could have been missed.")
        elif (cases := comparison["concept_groups"]) < FEW_CASES:
            doubts.append(f"The concept has only {cases} cases, and a noisy CAV understates an effect.")
    return doubts


def side_by_side(tables: Tables) -> dict[str, dict[str, Any]]:
    """By class: each model's row of `classes`, and the judgements by concept and model."""
    classes = tables["classes"].set_index(["class", "model"])
    found: dict[str, dict[str, Any]] = {}
    for each in find_judgements(tables):
        own = found.setdefault(each.target_class, {"models": {}, "concepts": {}})
        own["models"][each.model] = classes.loc[each.target_class, each.model].to_dict()
        own["concepts"].setdefault((each.concept, each.kind), {})[each.model] = each
    return found
