"""Verdicts, corrected for the number of tests in a table."""

import pandas as pd

from robust_tcav.scores.significance import adjusted, verdict

TEST = ["model", "class", "concept", "layer", "negative_size"]


def with_verdicts(summary: pd.DataFrame) -> pd.DataFrame:
    tests = summary.groupby(TEST, sort=False)
    p_adjusted = adjusted(tests["p_value"].first().to_numpy())[tests.ngroup()]
    verdicts = pd.Series(map(verdict, summary["t_statistic"], p_adjusted))
    disagrees = (verdicts != "no evidence") & (summary["alignment"] * summary["t_statistic"] < 0)
    return summary.assign(p_adjusted=p_adjusted, verdict=verdicts, method_disagrees=disagrees)
