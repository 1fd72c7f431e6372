import pytest

from robust_tcav.pipeline import paths


@pytest.mark.parametrize("spelling", ["data", "./data/", "{cwd}/data", "elsewhere/../data"])
def test_the_data_folder_is_spelt_one_way(tmp_path, monkeypatch, spelling):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(paths.DATA_VARIABLE, spelling.format(cwd=tmp_path))
    assert str(paths.data()) == "data"
