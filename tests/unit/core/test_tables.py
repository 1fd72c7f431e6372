import pandas as pd

from robust_tcav.core.tables import read_table, write_table


def test_names_stay_text_in_a_table(tmp_path):
    names = ["=1+1", "-a", "@b", "'=c", "'d", "NA", "007", "nan", 'a,"b"']
    write_table(pd.DataFrame({"concept": names, "alignment": -0.5}), tmp_path / "table.csv")
    lines = (tmp_path / "table.csv").read_text().splitlines()
    assert lines[1:4] == ["'=1+1,-0.5", "'-a,-0.5", "'@b,-0.5"]
    assert list(read_table(tmp_path / "table.csv")["concept"]) == names
