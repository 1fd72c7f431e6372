"""A finding as a card. A study's concepts, scanned words and discovered components are all worded here."""

import math
from collections.abc import Mapping
from typing import Any

from robust_tcav.core.tables import Table
from robust_tcav.reliance.effect_sizes import COUNTS_AGAINST, DOES_NOT_RELY, INCONCLUSIVE, LARGE, RELIES
from robust_tcav.reliance.findings import PIXELS
from robust_tcav.reliance.obstacles import NOT_DETECTED, NOT_SHOWN
from robust_tcav.reliance.sentences import advice_for, effect_text, fold, reliance_text
from robust_tcav.steps.cards import Card

CLAIMS = {
    RELIES: "relies on",
    COUNTS_AGAINST: "is lowered by",
    DOES_NOT_RELY: "does not rely on",
    INCONCLUSIVE: "is not shown to rely on",
}
MAY_RELY = "may rely on"


def may_rely(rows: Table, read_share: float = 1) -> Table:
    """Those that are inconclusive, but whose estimate is large. The rows have the ranking's columns."""
    return rows.loc[[_is_likely(row, read_share) for row in rows.to_dict("records")]]


def _is_likely(row: Mapping[str, Any], read_share: float) -> bool:
    is_large = row["reliance"] > read_share * row["min_reliance"]
    return bool(row["finding"] == INCONCLUSIVE and _is_tested(row) and is_large)


def _is_tested(row: Mapping[str, Any]) -> bool:
    return row["obstacle"] not in (NOT_DETECTED, NOT_SHOWN) and not math.isnan(row["reliance"])


def card_of(row: Mapping[str, Any], key: str, name: str, read_share: float = 1) -> Card:
    """`row` has the ranking's columns. `read_share` is how much of an effect its test usually reads."""
    finding = row["finding"]
    is_tested = _is_tested(row)
    weight = row["reliance"] / row["min_reliance"] if is_tested else 0
    is_likely = _is_likely(row, read_share)
    effect = effect_text(row) if is_tested else "it could not be tested"
    where = "in the pixels" if row.get("evidence") == PIXELS else f"inside the network, at {row['layer']}"
    numbers = f"Measured {where}: reliance {reliance_text(row)}, where the minimum is {row['min_reliance']:.2f}."
    return Card(
        model=row["model"],
        target_class=row["class"],
        key=key,
        name=name,
        finding=finding,
        claim=MAY_RELY if is_likely else CLAIMS[finding],
        size=_size(row) if is_tested else "not tested",
        effect=f"{effect[0].upper()}{effect[1:]}.",
        facts=[numbers] if is_tested else [],
        advice=advice_for(row["obstacle"], row.get("test", "")) if finding == INCONCLUSIVE else None,
        weight=abs(weight),
        matters=finding in LARGE or is_likely,
    )


def _size(row: Mapping[str, Any]) -> str:
    if row["finding"] == DOES_NOT_RELY:
        return "too small to matter"
    changed = abs(row["right_before"] - row["right_after"])
    if math.isnan(changed):  # a regression
        return f"moves the prediction by {abs(row['reliance']):.3g}"
    if changed:
        return f"changes {changed:.0f} of {row['photos']:.0f} answers"
    return f"moves the odds {fold(row['reliance'])}"
