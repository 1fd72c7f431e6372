"""The real describer, on real photos."""

import pandas as pd
import pytest

from projects import command
from robust_tcav.words.settings import DEFAULT

pytestmark = pytest.mark.acceptance


def test_one_command_finds_that_zebra_relies_on_stripes(shared, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("zebra", "random"):
        (tmp_path / "photos" / name).symlink_to(shared / "photos" / name)
    command(tmp_path, "scan", "photos", "--describer", DEFAULT, "--words", "a traffic light", "--cores", "1")
    [table] = tmp_path.glob("reports/*/tables/scan.csv")
    rows = pd.read_csv(table).set_index("words")
    assert rows["rank"].idxmin() in ("stripes", "zebra hide")
    assert rows["reliance_low"].iloc[0] > 0
    assert rows.loc["a traffic light", "obstacle"] == "not shown"
