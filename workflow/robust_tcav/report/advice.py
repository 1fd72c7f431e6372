"""What to do about a study's weak points, from its own numbers."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import Tables, leading_series
from robust_tcav.experiments import EXPERIMENTS
from robust_tcav.experiments.reporting import PLACE, UNSTABLE, Advice, places, section_of
from robust_tcav.report.record import Record
from robust_tcav.scores.columns import SERIES
from robust_tcav.scores.expectations import NEAR_CHANCE
from robust_tcav.scores.variance import variance_shares

SAME_WAY = 0.8  # a cosine; on ResNet-18 even striped and banded stay below 0.6


def find_advice(record: Record, tables: Tables) -> list[Advice]:
    advice = [
        *_unstable(tables["summary"], tables["scores"]),
        *_no_better_than_chance(tables["summary"]),
        *_layers_disagree(tables),
        *_same_way(tables["similarity"]),
        *_concept_and_negative(record),
    ]
    for name in EXPERIMENTS:
        for table, advise in section_of(name).advice.items():
            found = advise(leading_series(tables[table])) if table in tables else ()
            advice += (replace(each, section=f"{name}-section") for each in found)
    return list(dict.fromkeys(advice))


def _unstable(summary: pd.DataFrame, scores: pd.DataFrame) -> Iterator[Advice]:
    leading, runs, by_cause = leading_series(summary), scores.groupby(SERIES), defaultdict(list)
    for row in leading[leading["score_sd"] >= UNSTABLE].to_dict("records"):
        grid = runs.get_group(tuple(row[key] for key in SERIES)).pivot(
            index="negative_set", columns="seed", values="score"
        )
        cause, share = _main_cause(grid)
        by_cause[cause].append(row | {"share": "" if math.isnan(share) else f", {share:.0%} of its variance"})
    for cause, rows in by_cause.items():
        where, (title, cure) = (
            places(pd.DataFrame(rows), PLACE + " ({score_mean:.2f} ± {score_sd:.2f}{share})"),
            CURES[cause],
        )
        other_method = (
            "" if rows[0]["method"] == "mean" else f" The method mean is usually steadier than {rows[0]['method']}."
        )
        yield Advice(title, f"This holds for {where}. {cure}{other_method}", "scores")
    steady = leading.loc[leading["score_sd"] < UNSTABLE, SERIES[:4]]
    if len(others := summary[summary["score_sd"] >= UNSTABLE].merge(steady)):
        yield Advice(
            "Quote the steadier method and size",
            f"{counted(len(others), 'score')} by {places(others, '{method} with {negative_size} negatives')} "
            f"{'has' if len(others) == 1 else 'have'} a standard deviation of {UNSTABLE} or more, where the answers "
            "above do not.",
            "scores",
        )


CURES = {
    "negative_set": (
        "The score is unstable, and the negative set is the cause",
        "Use larger negative sets: their noise falls with the square root of their size.",
    ),
    "seed": (
        "The score is unstable, and the seed is the cause",
        "The seed picks the training photos: add concept photos, or lower test_fraction.",
    ),
    "neither": (
        "The score is unstable, and neither the seed nor the negative set alone is the cause",
        "Use larger negative sets and more concept photos, and go by alignment: the score counts only signs.",
    ),
    "unknown": (
        "The score is unstable",
        "To find the cause, run at least two seeds against two negative sets. Larger negative sets usually help.",
    ),
}


def _main_cause(grid: pd.DataFrame) -> tuple[str, float]:
    shares = variance_shares(grid.to_numpy())
    cause = max(shares, key=shares.__getitem__)
    return ("unknown" if math.isnan(shares[cause]) else cause), shares[cause]


def _no_better_than_chance(summary: pd.DataFrame) -> Iterator[Advice]:
    leading = leading_series(summary)
    if len(rows := leading[leading["accuracy"] < NEAR_CHANCE]):
        yield Advice(
            "The CAV is little or no better than chance",
            f"It can hardly tell held-out photos from the negatives for "
            f"{places(rows, '“{concept}” at {layer} of {model} (accuracy {accuracy:.2f})')}, so its score there says "
            "little about the concept. Try a later layer, or photos that have more in common.",
            "accuracy",
        )


def _layers_disagree(tables: Tables) -> Iterator[Advice]:
    leading, question = leading_series(tables["summary"]), ["model", "class", "concept"]
    sides = leading[leading["verdict"] != "no evidence"].groupby(question, sort=False)["verdict"].nunique()
    if len(rows := sides[sides > 1].reset_index()[question]):
        where = "“{concept}” for “{class}” in {model}"
        cure = "The experiment all_layers gives one score over them all."
        if "all_layers" in tables and len(together := leading_series(tables["all_layers"]).merge(rows)):
            cure = f"All layers together give: {places(together, where + ' ({verdict}, {score_mean:.2f})')}."
        yield Advice(
            "The layers disagree",
            f"Some raise the class and others lower it for {places(rows, where)}. Report them all rather than pick "
            f"one. {cure}",
            "alignment",
        )


def _same_way(similarity: pd.DataFrame) -> Iterator[Advice]:
    close = similarity[similarity["cosine"] >= SAME_WAY].sort_values("cosine", ascending=False, kind="stable")
    if len(pairs := close.drop_duplicates(["model", "concept", "other"])):
        shared = pairs["shared_photos"].map(lambda count: f"; they share {counted(count, 'photo')}" if count else "")
        where = "“{concept}” and “{other}” (cosine {cosine:.2f} at {layer} of {model}{shared})"
        yield Advice(
            "Two concepts point the same way",
            f"This holds for {places(pairs.assign(shared=shared), where)}. Their scores are one finding, not two. To "
            "tell them apart, give each the other's photos as its negatives.",
            "alignment",
        )


def _concept_and_negative(record: Record) -> Iterator[Advice]:
    for model in record.models.values():
        for concept, files in model.photos.left_out.items():
            if files:
                yield Advice(
                    "Photos are both concept and negative",
                    f"The negatives of “{concept}” also hold {counted(len(files), 'photo')} of it: {listed(files)}. "
                    "They were used for the concept only. Take them out of the folder where they do not belong.",
                    "record",
                )
