"""What a search found, in words."""

from collections.abc import Iterator

from robust_tcav.core.messages import counted
from robust_tcav.core.tables import Table
from robust_tcav.reliance.presence import FEW_HITS

MOST_SUBSETS = 4


def search_lines(shares: Table) -> Iterator[str]:
    """`shares` are one model's."""
    for concept, rows in shares[shares["decides"].eq(True)].groupby("concept", sort=False):
        first = rows.iloc[0]
        rows = rows.sort_values("share", ascending=False, kind="stable")
        if not first["detected"]:
            yield f"The search for {concept} is inconclusive: no layer finds it in held-out images of it."
            continue
        if len(rows) == 1:
            rows = rows.assign(subset=f"the {counted(first['photos'], 'image')}")
        parts = [f"{_share(row['share'])} of {row['subset']}" for row in rows[:MOST_SUBSETS].to_dict("records")]
        if len(rest := rows[MOST_SUBSETS:]):
            parts.append(f"{_share(rest['showing'].sum() / rest['photos'].sum())} of the other {len(rest):,}")
        rates = (
            f"{_share(first['hit_rate'])} of its own images and {_share(first['false_alarm_rate'])} of the negatives"
        )
        doubt = " So it misses many. Check that the negatives do not show it." if first["hit_rate"] < FEW_HITS else ""
        yield f"{concept} is in {', '.join(parts)}. The search finds it in {rates}.{doubt}"


def _share(share: float) -> str:
    """A few images of many never read as none, nor all but a few as all."""
    return "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
