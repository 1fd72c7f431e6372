"""Whether each concept was compared fairly."""

import pandas as pd


def confounded(comparisons: pd.DataFrame) -> pd.Series:
    """Once matched on the class, a difference in predictions is what the audit is looking for."""
    return comparisons["predictions_differ"].eq(True) & ~comparisons["matched_on_class"]


def worth_showing(comparisons: pd.DataFrame) -> pd.DataFrame:
    """None in a study of plain folders that share no photo."""
    has_design = comparisons[["match", "group", "concept_predicted"]].notna().any(axis=1)
    return comparisons[has_design | (comparisons.filter(like="left_out") > 0).any(axis=1)]
