"""What to do about a study's weak points, from its own numbers."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from robust_tcav.messages import counted, listed
from robust_tcav.report.notes import places
from robust_tcav.report.record import Record
from robust_tcav.scores.columns import SERIES
from robust_tcav.scores.expectations import NEAR_CHANCE
from robust_tcav.scores.variance import variance_shares
from robust_tcav.tables import leading_series

UNSTABLE = 0.1  # a score's standard deviation, or its change under a sweep
SAME_WAY = 0.8  # a cosine; on ResNet-18 even striped and banded stay below 0.6
STEADY = 0.05  # a score's standard error
HIGH_SCORE = 0.75
QUESTION = "“{concept}” for “{class}” at {layer} of {model}"

Tables = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Advice:
    title: str
    text: str
    section: str  # of the report, with the evidence


def find_advice(record: Record, tables: Tables) -> list[Advice]:
    advice = [
        *_unstable(tables["summary"], tables["scores"]),
        *_no_better_than_chance(tables["summary"]),
        *_layers_disagree(tables),
        *_same_way(tables["similarity"]),
        *_concept_and_negative(record),
    ]
    for table, advise in BY_EXPERIMENT_TABLE.items():
        if table in tables:
            advice += advise(leading_series(tables[table]))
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
            places(pd.DataFrame(rows), QUESTION + " ({score_mean:.2f} ± {score_sd:.2f}{share})"),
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


def _misfits(fit: pd.DataFrame) -> Iterator[Advice]:
    for (model, concept), rows in fit.drop_duplicates(["model", "concept", "sha256"]).groupby(
        ["model", "concept"], sort=False
    ):
        if len(outside := rows[rows["fit"] < 0].sort_values("fit")):
            cure = "Look at them, and remove only those that do not show the concept."
            if len(outside) > len(rows) / 4:
                cure = (
                    "So many suggest that the folder holds several things, or that these layers do not see the concept."
                )
            yield Advice(
                f"Some photos do not fit “{concept}”",
                f"In {model}, CAVs that did not see them put {len(outside)} of its {len(rows)} photos on the "
                f"negatives' side: {listed(list(outside['file']))}. {cure}",
                "leave_one_out-section",
            )


def _decisive_photos(refits: pd.DataFrame) -> Iterator[Advice]:
    refits = refits.assign(change=(refits["score"] - refits["original_score"]).abs())
    rows = refits[refits["change"] >= UNSTABLE].sort_values("change", ascending=False, kind="stable")
    if len(rows := rows.drop_duplicates(SERIES[:4])):
        where = QUESTION + " (from {original_score:.2f} to {score:.2f} without the {role} photo {file})"
        yield Advice(
            "One photo moves the score",
            f"This holds for {places(rows, where)}. More photos on that side would dilute it.",
            "leave_one_out-section",
        )


def _more_photos(summary: pd.DataFrame) -> Iterator[Advice]:
    rows = summary.dropna(subset="score_error").sort_values("n", kind="stable").drop_duplicates(SERIES)
    worst = rows.sort_values("score_error", ascending=False, kind="stable").drop_duplicates("concept")
    if len(short := worst[worst["score_error"] > STEADY]):
        short = short.assign(times=(short["score_error"] / STEADY) ** 2)
        where = "“{concept}” (±{score_error:.2f} for “{class}” at {layer} of {model}; about {times:.1f} times as many)"
        yield Advice(
            "More photos would steady the score",
            f"With other photos of the same kind, one run's score would differ. To bring its standard error down to "
            f"{STEADY}, add photos to {places(short, where)}.",
            "remove-section",
        )
    if len(enough := worst[worst["score_error"] <= STEADY]):
        yield Advice(
            "More photos would change little",
            f"The score's standard error from the choice of concept photos is at most {STEADY} for "
            f"{places(enough, '“{concept}”')}.",
            "remove-section",
        )


def _stray_photos(summary: pd.DataFrame) -> Iterator[Advice]:
    fewest = summary.sort_values("n", kind="stable").drop_duplicates(SERIES)
    if len(rows := fewest[fewest["score_change"] >= UNSTABLE]):
        yield Advice(
            "Stray photos would move the score",
            f"This holds for {places(rows, QUESTION + ' (by about {score_change:.2f} with {n} random photos)')}. Keep "
            "those folders clean.",
            "add_noise-section",
        )


def _noise_scores_too(threshold: pd.DataFrame) -> Iterator[Advice]:
    rows = threshold[~threshold["is_control"] & (threshold["score"] >= HIGH_SCORE)]
    if len(rows := rows[rows["noise_score"] >= rows["score"] - STEADY]):
        where = QUESTION + " ({score:.2f}, and {noise_score:.2f} on noise)"
        yield Advice(
            "Noise images score as high as the class",
            f"This holds for {places(rows, where)}. The concept pushes any image towards the class there, so the "
            "plain score does not show that these photos rely on it. Compare the scores with a threshold.",
            "threshold-section",
        )


BY_EXPERIMENT_TABLE = {
    "leave_one_out_fit": _misfits,
    "leave_one_out": _decisive_photos,
    "remove_summary": _more_photos,
    "add_noise_summary": _stray_photos,
    "threshold": _noise_scores_too,
}
