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
CHANGED_SHARE = 0.1  # of the answers that could change: a stamp that changes more is a shortcut, whatever erasure reads


def layer_findings(rows: pd.DataFrame) -> pd.Series:
    """`rows` are those of the reliance table, with `min_reliance`. A small effect needs no detector at every layer."""
    return interval_findings(rows, rows["detected"] & ~_is_near_chance(rows))


def interval_findings(rows: pd.DataFrame, is_trusted: "pd.Series | bool" = True) -> pd.Series:
    low, high, minimum = rows["reliance_low"], rows["reliance_high"], rows["min_reliance"]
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


def stamp_changes_answers(rows: pd.DataFrame, is_sure: bool) -> pd.Series:
    """`rows` are those of the stamp table, with `min_reliance`. A regression has no answers, so its number decides.

    If `is_sure`, the share's whole interval must be beyond the limit, and otherwise only its estimate.
    """
    low, high = (rows[f"taken_change{end * is_sure}"] for end in ("_low", "_high"))
    taken = rows["taken_before"] / rows["photos"]
    raises = (rows["log_odds_change_low"] > rows["min_reliance"]) & ~(low <= CHANGED_SHARE * (1 - taken))
    return raises | (rows["log_odds_change_high"] < -rows["min_reliance"]) & ~(high >= -CHANGED_SHARE * taken)


def _stamp_is_small(rows: pd.DataFrame) -> pd.Series:
    return (rows["log_odds_change_low"] > -rows["min_reliance"]) & (rows["log_odds_change_high"] < rows["min_reliance"])


def ranked(tables: Tables, minimums: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    """From the table of reliance, and of stamps if there is one. `minimums` are by model and class."""

    def with_minimum(table: pd.DataFrame) -> pd.DataFrame:
        classes = zip(table["model"], table["class"], strict=True)
        return table.assign(min_reliance=[minimums[model][name] for model, name in classes])

    rows, flags = with_minimum(tables["reliance"]), ["stamp_may_change", "stamp_changes_answers", "stamp_is_small"]
    if "stamp" in tables:
        stamps = with_minimum(tables["stamp"])
        tests = stamp_changes_answers(stamps, False), stamp_changes_answers(stamps, True), _stamp_is_small(stamps)
        rows = rows.merge(stamps[QUESTION].assign(**dict(zip(flags, tests, strict=True))), how="left")
    rows[[*flags, "repaired"]] = rows.reindex(columns=[*flags, "repaired"]).eq(True)
    rows = rows.assign(finding=layer_findings(rows), is_near_chance=_is_near_chance(rows))
    table = pd.DataFrame(_decided(layers) for _, layers in rows.groupby(QUESTION, sort=False))
    # An inconclusive number may be large by accident, so it ranks as if it were at most the minimum.
    limit = table["min_reliance"].where(table["finding"] == INCONCLUSIVE, math.inf)
    table = table.assign(
        order=table.groupby(QUESTION[:2], sort=False).ngroup(), shown=table["reliance"].clip(-limit, limit)
    )
    keys = ["order", "shown", "detected", "reliance"]
    table = table.sort_values(keys, ascending=[True, False, False, False], ignore_index=True)
    return table.assign(rank=table.groupby("order").cumcount() + 1)[RANKING_COLUMNS]


def _decided(layers: pd.DataFrame) -> dict[str, object]:
    """The deciding layer's row: that of the largest effect which is shown, or else of the largest which is in doubt."""
    shown, unclear = (layers[layers["finding"].isin(own)] for own in ([RELIES, COUNTS_AGAINST], [INCONCLUSIVE]))
    candidates = next(each for each in (shown, unclear[unclear["detected"]], unclear, layers) if len(each))
    row = layers.loc[candidates["reliance"].abs().idxmax()].to_dict()
    obstacles = {
        "not detected": not layers["detected"].any() or (row["finding"] == INCONCLUSIVE and not row["detected"]),
        "near chance": row["is_near_chance"] and max(row["reliance_low"], -row["reliance_high"]) > row["min_reliance"],
        "wide interval": row["finding"] == INCONCLUSIVE,
        "few class photos": row["photos"] < FEWEST_SCORED,
        "stamp": row["stamp_may_change"],
        "repaired layer": layers["repaired"].all() and not row["stamp_is_small"],
    }
    is_shown = len(shown) and row["photos"] > 1  # one photo gives the interval no spread
    obstacle = None if is_shown else next((name for name, holds in obstacles.items() if holds), None)
    row |= {"finding": INCONCLUSIVE} if obstacle else {}
    # Pasting is tried on real pixels, so it settles what erasure leaves just either side of the minimum.
    is_borderline = layers[["reliance_low", "reliance_high"]].abs().max(axis=None) < 2 * row["min_reliance"]
    is_cleared = (
        row["stamp_is_small"] and obstacle == "wide interval" and is_borderline and row["photos"] >= FEWEST_SCORED
    )
    return row | {"obstacle": obstacle, "cleared_by_stamp": bool(is_cleared)}  # type: ignore[no-any-return]
