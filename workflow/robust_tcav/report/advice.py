"""What to do about a study's weak points, from its own numbers."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import QUESTION, Table, Tables, leading_series
from robust_tcav.experiments.reporting import PLACE, UNSTABLE, advice_on
from robust_tcav.report.record import Record
from robust_tcav.steps.section import Advice, places
from robust_tcav.study.steps import STEPS, section_of
from robust_tcav.tcav.columns import SERIES
from robust_tcav.tcav.variance import variance_shares

NEAR_CHANCE = 0.6  # accuracy: about one standard error above chance, with the usual 33 held-out images
SAME_WAY = 0.8  # a cosine; on ResNet-18 even striped and banded stay below 0.6
# By the main cause of an unstable score.
CURES = {
    "negative_set": (", and the negative set is the cause", "Use larger negative sets."),
    "seed": (", and the seed is the cause", "To steady the training set, add concept images or lower test_fraction."),
    "neither": (", and neither the seed nor the negative set alone is the cause", "Add images, or use alignment."),
    "unknown": ("", "To find the cause, run at least two seeds against two negative sets."),
}


def find_advice(record: Record, tables: Tables) -> list[Advice]:
    if tables["summary"].empty:
        return []
    advice = [
        *_unstable(tables["summary"], tables["scores"]),
        *_no_better_than_chance(tables["summary"]),
        *_layers_disagree(tables),
        *_same_way(tables["similarity"]),
        *_concept_and_negative(record),
    ]
    for name in STEPS:
        for table, advise in section_of(name).advice.items():
            found = advise(leading_series(tables[table])) if table in tables else ()
            advice += (replace(advice, section=f"{name}-section") for advice in found)
    return list(dict.fromkeys(advice))


def _unstable(summary: Table, scores: Table) -> Iterator[Advice]:
    leading = leading_series(summary)
    runs = scores.groupby(SERIES).indices
    by_cause = defaultdict(list)
    values = scores[["negative_set", "seed", "score"]].to_numpy(float)
    for row in leading[leading["score_sd"] >= UNSTABLE].to_dict("records"):
        sets, seeds, run_scores = values[runs[tuple(row[key] for key in SERIES)]].T
        grid = np.full((int(sets.max()) + 1, int(seeds.max()) + 1), np.nan)
        grid[sets.astype(int), seeds.astype(int)] = run_scores
        shares = variance_shares(grid)
        share = shares[cause := max(shares, key=shares.__getitem__)]
        row["share"] = "" if math.isnan(share) else f", {share:.0%} of its variance"
        by_cause[cause if row["share"] else "unknown"].append(row)
    for cause, rows in by_cause.items():
        (reason, action) = CURES[cause]
        method = rows[0]["method"]
        action += "" if method == "mean" else f" The method mean is usually steadier than {method}."
        where = PLACE + " ({score_mean:.2f} ± {score_sd:.2f}{share})"
        yield from advice_on(pd.DataFrame(rows), where, f"The score is unstable{reason}", action, "scores")
    steady = leading.loc[leading["score_sd"] < UNSTABLE, SERIES[:4]]
    if len(others := summary[summary["score_sd"] >= UNSTABLE].merge(steady)):
        which = f"{counted(len(others), 'score')} by {places(others, '{method} with {negative_size} negatives')}"
        fact = f"{which} {'has' if len(others) == 1 else 'have'} a standard deviation of {UNSTABLE} or more."
        yield Advice("Quote the steadier method and size", f"{fact} The answers above are more stable.", "scores")


def _no_better_than_chance(summary: Table) -> list[Advice]:
    rows = leading_series(summary).query(f"accuracy < {NEAR_CHANCE}")
    where = "“{concept}” at {layer} of {model} (accuracy {accuracy:.2f})"
    action = "The score there says little about the concept. Try a later layer, or images that have more in common."
    return advice_on(rows, where, "The CAV is little or no better than chance", action, "accuracy")


def _layers_disagree(tables: Tables) -> list[Advice]:
    leading = leading_series(tables["summary"])
    where = "“{concept}” for “{class}” in {model}"
    sides = leading[leading["verdict"] != "no evidence"].groupby(QUESTION, sort=False)["verdict"].nunique()
    rows = sides[sides > 1].reset_index()[QUESTION]
    overall = "The experiment all_layers gives one score for them all."
    if "all_layers" in tables and len(together := leading_series(tables["all_layers"]).merge(rows)):
        overall = f"All layers together give: {places(together, where + ' ({verdict}, {score_mean:.2f})')}."
    action = f"Some layers raise the class and others lower it, so report them all. {overall}"
    return advice_on(rows, where, "The layers disagree", action, "alignment")


def _same_way(similarity: Table) -> list[Advice]:
    close = similarity[similarity["cosine"] >= SAME_WAY].sort_values("cosine", ascending=False, kind="stable")
    pairs = close.drop_duplicates(["model", "concept", "other"])
    shared = pairs["shared_photos"].map(lambda count: f"; they share {counted(count, 'image')}" if count else "")
    where = "“{concept}” and “{other}” (cosine {cosine:.2f} at {layer} of {model}{shared})"
    action = "Count them as one finding. To tell them apart, give each the other's images as its negatives."
    return advice_on(pairs.assign(shared=shared), where, "Two concepts point the same way", action, "alignment")


def _concept_and_negative(record: Record) -> Iterator[Advice]:
    for concept, files in chain(*(model.photos.left_out.items() for model in record.models.values())):
        if files:
            fact = f"The negatives include {counted(len(files), 'image')} of “{concept}”: {listed(files)}."
            action = "They were used only for the concept. Remove them from the folder where they do not belong."
            yield Advice("Images are both concept and negative", f"{fact} {action}", "record")
