"""From the reliance at each layer to one finding for a class and concept."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from robust_tcav.core.tables import Tables
from robust_tcav.scores.columns import QUESTION, RANKING_COLUMNS
from robust_tcav.scores.design import FEWEST_SCORED

RELIES, COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE = "relies", "counts against", "does not rely", "inconclusive"
USUAL_LEVELS = 0.5, 2.5  # of a concept in a class's photos, where its own photos have 1 and the negatives 0
CHANGED_SHARE = 0.1  # of the photos: a stamp that changes the answer for more is a shortcut, whatever erasure reads


def layer_findings(rows: pd.DataFrame) -> pd.Series:
    """`rows` are those of the reliance table, with `min_reliance`. A small effect needs no detector at every layer."""
    low, high, minimum = rows["reliance_low"], rows["reliance_high"], rows["min_reliance"]
    is_trusted = rows["detected"] & ~_is_near_chance(rows)
    cases = {
        RELIES: is_trusted & (low > minimum),
        COUNTS_AGAINST: is_trusted & (high < -minimum),
        DOES_NOT_RELY: (low > -minimum) & (high < minimum),
    }
    return pd.Series(np.select(list(cases.values()), list(cases), INCONCLUSIVE), rows.index)


def _is_near_chance(rows: pd.DataFrame) -> pd.Series:
    """In a narrow layer, erasing almost any pattern moves the class. An effect of that size is the concept's only if
    the class's photos show the concept about as strongly as its own photos do.
    """
    return (rows["reliance"].abs() < 2 * rows["chance"]) & ~rows["class_level"].between(*USUAL_LEVELS)


def stamp_changes_answers(rows: pd.DataFrame) -> pd.Series:
    """`rows` are those of the stamp table, with `min_reliance`. A regression has no answers, so its number decides."""

    def beyond(key: str, limit: float | pd.Series) -> pd.Series:
        return (rows[f"{key}_low"] > limit) | (rows[f"{key}_high"] < -limit)

    is_many = beyond("taken_change", CHANGED_SHARE) | rows["taken_change"].isna()
    return beyond("log_odds_change", rows["min_reliance"]) & is_many


def ranked(tables: Tables, minimums: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    """From the table of reliance, and of stamps if there is one. `minimums` are by model and class."""

    def with_minimum(table: pd.DataFrame) -> pd.DataFrame:
        classes = zip(table["model"], table["class"], strict=True)
        return table.assign(min_reliance=[minimums[model][name] for model, name in classes])

    rows, changing = with_minimum(tables["reliance"]), set()
    rows = rows.assign(finding=layer_findings(rows), is_near_chance=_is_near_chance(rows))
    if "stamp" in tables:
        stamps = with_minimum(tables["stamp"])
        changing = set(stamps.loc[stamp_changes_answers(stamps), QUESTION].itertuples(index=False, name=None))
    questions = rows.groupby(QUESTION, sort=False)
    table = pd.DataFrame([_decided(layers, question in changing) for question, layers in questions])
    # An inconclusive number may be large by accident, so it ranks as if it were at most the minimum.
    limit = table["min_reliance"].where(table["finding"] == INCONCLUSIVE, math.inf)
    table = table.assign(
        order=table.groupby(QUESTION[:2], sort=False).ngroup(), shown=table["reliance"].clip(-limit, limit)
    )
    keys = ["order", "shown", "detected", "reliance"]
    table = table.sort_values(keys, ascending=[True, False, False, False], ignore_index=True)
    return table.assign(rank=table.groupby("order").cumcount() + 1)[RANKING_COLUMNS]


def _decided(layers: pd.DataFrame, stamp_changes: bool) -> dict[str, object]:
    """The deciding layer's row: that of the largest effect which is shown, or else of the largest which is in doubt."""
    shown, unclear = (layers[layers["finding"].isin(own)] for own in ([RELIES, COUNTS_AGAINST], [INCONCLUSIVE]))
    candidates = next(each for each in (shown, unclear[unclear["detected"]], unclear, layers) if len(each))
    row = layers.loc[candidates["reliance"].abs().idxmax()].to_dict()
    obstacles = {
        "not detected": not layers["detected"].any() or (row["finding"] == INCONCLUSIVE and not row["detected"]),
        "near chance": row["is_near_chance"] and max(row["reliance_low"], -row["reliance_high"]) > row["min_reliance"],
        "wide interval": row["finding"] == INCONCLUSIVE,
        "few class photos": row["photos"] < FEWEST_SCORED,
        "stamp": stamp_changes,
    }
    obstacle = None if len(shown) else next((name for name, holds in obstacles.items() if holds), None)
    row |= {"finding": INCONCLUSIVE} if obstacle else {}
    return row | {"obstacle": obstacle, "stamp_changes_answers": stamp_changes}  # type: ignore[no-any-return]
