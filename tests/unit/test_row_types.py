"""A table's columns come from its rows by name, so one that no row has would be silently empty."""

import pytest

from robust_tcav.core.tables import ENDS, QUESTION
from robust_tcav.discovery.rows import ComponentRow, LocationRow
from robust_tcav.discovery.search.rows import SearchRow
from robust_tcav.discovery.search.settings import SearchSettings
from robust_tcav.discovery.settings import DiscoverSettings
from robust_tcav.reliance.columns import RANKING_COLUMNS, RELIANCE_TABLES
from robust_tcav.reliance.rows import EffectRow, GapRow, LayerRow, RaisedRow, RankingRow
from robust_tcav.repairing.rows import AnswerRow, MeasureRow, TrialRow
from robust_tcav.repairing.settings import RepairSettings
from robust_tcav.tcav.columns import SCORE_TABLES
from robust_tcav.tcav.rows import RunRow, SensitivityRow

KEYS = {*QUESTION, "layer", "component", "file"}  # which are filled in when the rows are gathered


@pytest.mark.parametrize(
    ("columns", "row", "derived"),
    [
        (RELIANCE_TABLES["reliance"], LayerRow, []),
        (RELIANCE_TABLES["effects"], EffectRow, [f"share{end}" for end in ENDS]),
        (RELIANCE_TABLES["gaps"], GapRow, []),
        (RANKING_COLUMNS, RankingRow, []),
        (SCORE_TABLES["scores"], RunRow, []),
        (SCORE_TABLES["sensitivities"], SensitivityRow, []),
        (DiscoverSettings.tables["discover"], ComponentRow, ["recurs"]),
        (RELIANCE_TABLES["raised"], RaisedRow, []),
        (DiscoverSettings.tables["discover_photos"], LocationRow, []),
        (SearchSettings.tables["search"], SearchRow, []),
        (RepairSettings.tables["repair"], MeasureRow, []),
        (RepairSettings.tables["repair_photos"], AnswerRow, []),
        (RepairSettings.tables["repair_trials"], TrialRow, ["saved_as", "weights_saved_as"]),
    ],
)
def test_each_column_is_a_key_of_its_rows(columns, row, derived):
    assert set(columns) - KEYS - row.__required_keys__ == set(derived)
