"""What the reader should know before trusting the answers, from the study's own numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import pandas as pd

from robust_tcav.backends.info import RESCALES_TWICE, ModelInfo
from robust_tcav.core.messages import counted, listed
from robust_tcav.experiments.reporting import places
from robust_tcav.inputs.folders import UNREAD
from robust_tcav.inputs.overlaps import related
from robust_tcav.inputs.selection import Selection
from robust_tcav.report.fairness import confounded
from robust_tcav.report.record import ModelRecord, Record
from robust_tcav.scores.design import FEWEST_SCORED

SAME_GRADIENT = 1 - 1e-6
WHERE = {
    "class": "the class “{}”",
    "concept": "the concept “{}”",
    "negative": "the negatives",
    "spare": "the negatives",
    "added": "the photos to add to “{}”",
}


@dataclass(frozen=True)
class Note:
    text: str
    serious: bool = False  # it can make an answer wrong


def find_notes(record: Record, tables: Mapping[str, pd.DataFrame]) -> list[Note]:
    notes = [*warnings_of(record.models, tables), *_empty_cells(record, tables["summary"], tables["scores"])]
    notes += _unmatched(tables["comparisons"])
    return sorted(notes, key=lambda note: not note.serious)


def warnings_of(models: Mapping[str, ModelRecord], tables: Mapping[str, pd.DataFrame]) -> list[Note]:
    """The notes that need no study file."""
    summary = tables["summary"]
    notes = [*_misclassified(tables["classes"]), *_degenerate_gradients(summary), *_disagreements(summary)]
    for name, each in models.items():
        notes += [*_set_up(name, each.model.info), *_photos_not_used(each.photos), *_class_photos_in_cavs(each.photos)]
    return list(dict.fromkeys(notes))


def _misclassified(classes: pd.DataFrame) -> Iterator[Note]:
    wrong = classes[classes["correct"] < classes["photos"] / 2]
    is_many = wrong.groupby("model")["class"].transform("size") > 2  # a warning each would bury the answers
    for model, rows in wrong[is_many].groupby("model", sort=False):
        yield Note(
            f"{model} gets most photos of {len(rows)} classes wrong: {places(rows, '“{class}”')}. Check the labels and "
            "how the pixels are scaled.",
            serious=True,
        )
    for row in wrong[~is_many].to_dict("records"):
        yield Note(
            f"{row['model']} gets only {row['correct']:.0f} of the {counted(row['photos'], 'photo')} of "
            f"“{row['class']}” right (label {row['label']}), and most often answers “{row['mistaken_for']}”. Check the "
            "label and how the pixels are scaled.",
            serious=True,
        )


def _unmatched(comparisons: pd.DataFrame) -> Iterator[Note]:
    layout = "{concept_predicted:.0%} against {negatives_predicted:.0%} for “{class}” in {model}"
    for concept, rows in comparisons[confounded(comparisons)].groupby("concept", sort=False):
        yield Note(
            f"“{concept}” is not matched on the class, and its photos are taken for a class at another rate than its "
            f"negatives: {places(rows, layout)}. A cue that merely goes with a class looks important even to a model "
            "that ignores it. Take the concept and its negatives from a table, and give it match: [COLUMN], with the "
            "column that holds the class.",
            serious=True,
        )


def _set_up(name: str, info: ModelInfo) -> Iterator[Note]:
    if info.rescales_twice:
        yield Note(f"{name} {RESCALES_TWICE}", serious=True)
    if info.head == "regression":
        yield Note(
            f"{name} is taken to predict a number: “raises” means that a concept raises that number, on a "
            "class's photos. If the number is the logit of a class, give the model head: sigmoid.",
            serious=True,
        )


def _degenerate_gradients(summary: pd.DataFrame) -> Iterator[Note]:
    layout = "{layer} of {model}"
    if len(rows := summary[summary["gradient_agreement"] > SAME_GRADIENT]):
        yield Note(
            f"At {places(rows, layout)} the gradient points the same way for every photo of a class, as the logit's "
            "does after the last nonlinearity. Each run's score there can only be 0 or 1: go by alignment, or choose "
            "an earlier layer.",
            serious=True,
        )
    if len(rows := summary[summary["gradient_agreement"] == 0]):
        yield Note(
            f"At {places(rows, layout)} the gradient is zero for every photo of a class, so a score of 0 there says "
            "nothing about a concept. Choose another layer.",
            serious=True,
        )


def _disagreements(summary: pd.DataFrame) -> Iterator[Note]:
    layout = "“{concept}” for “{class}” at {layer} of {model}"
    for method, rows in summary[summary["method_disagrees"]].groupby("method", sort=False):
        yield Note(
            f"The method {method} disagrees with the verdict on {places(rows, layout)}: its alignment has the "
            "opposite sign. The verdict is about the difference of means over all the photos.",
            serious=True,
        )
    verdicts = summary.groupby(["model", "class", "concept", "layer"])["verdict"].transform("nunique")
    if len(rows := summary[verdicts > 1]):
        yield Note(f"The verdict on {places(rows, layout)} depends on the negative size. The answers use the largest.")


def _empty_cells(record: Record, summary: pd.DataFrame, scores: pd.DataFrame) -> Iterator[Note]:
    if record.settings.test_fraction == 0:
        yield Note("CAV accuracy is left empty: test_fraction is 0, so no photos are held out.")
    fitted = summary[summary["runs"] > 0]
    if len(rows := fitted[fitted["control_score_mean"].isna()]):
        yield Note(
            f"The t-test is left empty for {places(rows, '“{concept}”')}, which has no controls: they need at least "
            "two different negative sets."
        )
    if len(rows := fitted[fitted["p_ttest"].isna() & fitted["control_score_mean"].notna()]):
        yield Note(
            f"The t-test is left empty for {places(rows, '“{concept}” at {layer}')}: neither its scores nor the "
            "controls' vary."
        )
    if (summary["runs"] == 1).any():
        yield Note("The score's standard deviation is left empty where there is one run. Add seeds or negative sets.")
    if len(rows := scores[scores["score"].isna()]):
        yield Note(
            f"{counted(len(rows), 'run')} found no direction between concept and negatives, and so no score: "
            f"{places(rows, '{method} for “{concept}” at {layer} of {model}')}. The layer may be inactive on most "
            "of these photos.",
            serious=True,
        )


def _photos_not_used(selection: Selection) -> Iterator[Note]:
    for role, name, _, _, photos in selection.photo_sets():
        where = WHERE.get(role, "the photos “{}”").format(name)
        if photos.repeats:
            yield Note(f"Exact duplicates among {where} count once: {listed(photos.repeats)}.")
        if photos.missing:
            yield Note(
                f"Left out of {where}: {counted(len(photos.missing), 'photo')} that its table lists and its folder "
                f"lacks ({listed(photos.missing)}).",
                serious=True,
            )
        if photos.groups and len(photos.groups) < len(photos.files):
            yield Note(f"Some photos of {where} have an empty cell for their group. Each counts as a group of its own.")
        if unread := photos.unread:
            yield Note(f"Left out of {where}, {UNREAD}: {listed(unread)}.", serious=True)
        if beside := [file for file in photos.passed_over if file not in unread]:
            yield Note(f"Passed over among {where}, as not photos: {listed(beside)}.")


def _class_photos_in_cavs(selection: Selection) -> Iterator[Note]:
    """Those that were not left out, and too few that remain once the others are."""
    for (name, photos), (concept, control) in product(selection.classes.items(), selection.control_of.items()):
        scored = photos.only(selection.scored(name, control))
        if len(scored.files) < min(FEWEST_SCORED, len(photos.files)):
            yield Note(
                f"The class “{name}” is scored against “{concept}” on only {len(scored.files)} of its "
                f"{len(photos.files):,} photos, since the others are the concept's or in their groups. Give the "
                "concept a smaller sample, or the class more photos.",
                serious=True,
            )
        others = {"concept": [selection.concepts[concept]], "negative": selection.negative_sets(control)}
        for role, sets in others.items():
            if shared := len(related(scored, sets)):
                yield Note(
                    f"The class “{name}” shares {counted(shared, 'photo')} with {WHERE[role].format(concept)}"
                    f"{', or their groups' if photos.groups else ''}. A CAV is then scored on photos that it was made "
                    "from, which biases it: give the class more photos of its own, or keep the sets apart.",
                    serious=True,
                )
