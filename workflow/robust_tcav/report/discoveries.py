"""What discover and search found, in words."""

from collections.abc import Iterator

import pandas as pd

from robust_tcav.core.messages import counted, listed
from robust_tcav.core.tables import Table
from robust_tcav.report.sentences import effect_text
from robust_tcav.scores.columns import Row
from robust_tcav.scores.findings import RELIES
from robust_tcav.scores.thresholds import FEW_HITS

MOST_COMPONENTS = 3  # of a class, besides those that have the sign of an artefact
MOST_SUBSETS = 4


def component_lines(components: Table) -> Iterator[str]:
    """`components` are one model's rows of the discover table."""
    for (name, layer), rows in components.groupby(["class", "layer"], sort=False):
        at, relied = f" at {layer}" * (components["layer"].nunique() > 1), rows[rows["finding"] == RELIES]
        is_told = (relied["rank"] <= relied["rank"][:MOST_COMPONENTS].max()) | relied["sign"].notna()
        yield from (_component_sentence(row, at) for row in relied[is_told].to_dict("records"))
        if rest := [*map(str, relied.loc[~is_told, "component"])]:
            yield f"{name} also relies on component{'s' * (len(rest) > 1)} {listed(rest)}{at}."
        if relied.empty:
            yield f"{name} is not shown to rely on any one of its {counted(len(rows), 'component')}{at}."


def _component_sentence(row: Row, at: str) -> str:
    like = f" (like {row['nearest_concept']})" if pd.notna(row["nearest_concept"]) else ""
    claim = f"{row['class']} relies on component {row['component']}{like}{at}, in {row['share']:.0%} of its photos"
    sign = f" It lies {row['sign']}, as an artefact would." if pd.notna(row["sign"]) else ""
    doubt = "" if row["recurs"] else " It does not recur when the photos are resampled."
    return f"{claim}: {effect_text(row, with_counts=False)}.{sign}{doubt}"


def search_lines(shares: Table) -> Iterator[str]:
    """`shares` are one model's."""
    for concept, rows in shares[shares["decides"].eq(True)].groupby("concept", sort=False):
        first, rows = rows.iloc[0], rows.sort_values("share", ascending=False, kind="stable")
        if not first["detected"]:
            yield f"The search for {concept} is inconclusive: no layer finds it in held-out photos of it."
            continue
        if len(rows) == 1:
            rows = rows.assign(subset=f"the {counted(first['photos'], 'photo')}")
        parts = [f"{_share(row['share'])} of {row['subset']}" for row in rows[:MOST_SUBSETS].to_dict("records")]
        if len(rest := rows[MOST_SUBSETS:]):
            parts.append(f"{_share(rest['showing'].sum() / rest['photos'].sum())} of the other {len(rest):,}")
        rates = (
            f"{_share(first['hit_rate'])} of its own photos and {_share(first['false_alarm_rate'])} of the negatives"
        )
        doubt = " So it misses many. Check that the negatives do not show it." if first["hit_rate"] < FEW_HITS else ""
        yield f"{concept} is in {', '.join(parts)}. The search finds it in {rates}.{doubt}"


def _share(share: float) -> str:
    """A few photos of many never read as none, nor all but a few as all."""
    return "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
