"""The findings of one class's components or words, by the rule that they get when a study names them as concepts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from robust_tcav.core.tables import Row
from robust_tcav.reliance.columns import PART_KINDS
from robust_tcav.reliance.contrasts import contrast_of
from robust_tcav.reliance.findings import ranked
from robust_tcav.reliance.rows import EffectRow, GapRow, LayerRow, RankingRow
from robust_tcav.reliance.tables import every_test, reliance_tables, with_keys
from robust_tcav.reliance.thresholds import Thresholds
from robust_tcav.steps.cards import Contrast


class Finding(RankingRow):
    contrast: Contrast | None


def ranked_findings(
    gaps: Iterable[GapRow],
    min_reliance: float | None,
    erased: Mapping[str, Sequence[LayerRow]],
    covered: Mapping[str, Sequence[EffectRow]],
) -> list[Finding]:
    """From the largest reliance down. Each row's `concept` is its key in one of the two mappings."""
    rows: dict[str, list[Row]] = {kind: [] for kind in PART_KINDS}
    for gap, key in product(gaps, {**erased, **covered}):
        rows["gap"] += with_keys([gap], "", "", key)
    for key, layer_rows in erased.items():
        rows["layer_tests"] += with_keys(layer_rows, "", "", key)
    for key, effects in covered.items():
        rows["effects"] += with_keys(effects, "", "", key)
    thresholds = Thresholds(expectations={}, min_reliance=min_reliance, min_accuracy=0)
    findings: list[Finding] = ranked(reliance_tables(rows), {"": {"": thresholds}}).to_dict("records")
    tests = every_test(rows)
    for finding in findings:
        finding["contrast"] = contrast_of(finding, (test for test in tests if test["concept"] == finding["concept"]))
    return findings
