"""Which answers changed between two reports by more than their uncertainty."""

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from robust_tcav.reliance.columns import INTERVAL
from robust_tcav.tcav.significance import LEVEL

ANSWER = ["model", "class", "concept", "layer"]
MEASURES = ["method", "negative_size", "alignment", "alignment_low", "alignment_high", "verdict", "outcome"]


def alignment_changes(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A row for each answer of either, with a 95% interval for the change in its alignment."""
    answers = _side_by_side(old, new, MEASURES)
    change, low, high = _change(answers, "alignment")
    cases = {
        "only in new": answers["old_verdict"].isna(),
        "only in old": answers["new_verdict"].isna(),
        "not comparable": low.isna() | (answers["old_method"] != answers["new_method"]),
        "changed": (low > 1e-5) | (high < -1e-5),  # rounding alone can move an alignment that far
    }
    status = np.select(list(cases.values()), list(cases), "within uncertainty")
    return answers.assign(change=change, change_low=low, change_high=high, status=status)


def reliance_changes(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The same for reliance. Its status is empty where a report has none."""
    answers = _side_by_side(old, new, [*INTERVAL, "finding", "evidence"])
    change, low, high = _change(answers, "reliance")
    status = pd.Series(np.where((low > 1e-3) | (high < -1e-3), "changed", "within uncertainty")).where(low.notna())
    changes = {"reliance_change": change, "reliance_change_low": low, "reliance_change_high": high}
    return answers.assign(**changes, reliance_status=status)


def _side_by_side(old: pd.DataFrame, new: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    sides = [table.reindex(columns=[*ANSWER, *measures]) for table in (old, new)]
    answers = pd.concat([side[ANSWER] for side in reversed(sides)]).drop_duplicates()
    for prefix, side in zip(("old", "new"), sides, strict=True):
        answers = answers.merge(side.rename(columns={key: f"{prefix}_{key}" for key in measures}), how="left")
    return answers


def _change(answers: pd.DataFrame, measure: str) -> tuple[pd.Series, pd.Series, pd.Series]:
    """With its interval, which joins the two as if they were independent. On the same images, that is cautious."""

    def arm(prefix: str, end: str) -> pd.Series:
        return answers[f"{prefix}_{measure}_{end}"] - answers[f"{prefix}_{measure}"]

    change = answers[f"new_{measure}"] - answers[f"old_{measure}"]
    low = change - np.hypot(arm("new", "low"), arm("old", "high"))
    return change, low, change + np.hypot(arm("new", "high"), arm("old", "low"))


def accuracy_changes(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The classes whose share of right answers differs, by Fisher's exact test."""
    both = old.dropna(subset="correct").merge(new.dropna(subset="correct"), on=ANSWER[:2], suffixes=("_old", "_new"))
    counts = [both[[f"correct_{side}", f"photos_{side}"]].to_numpy(int) for side in ("old", "new")]
    differs = [
        fisher_exact([[right, photos - right] for right, photos in pair]).pvalue < LEVEL
        for pair in zip(*counts, strict=True)
    ]
    return both[np.array(differs, bool)]
