"""A study's classes as one folder of folders, as Parquet files and as shards."""

import shutil

import numpy as np
import pandas as pd

from marks import PHOTOS, mark_project
from shard_files import encoded, write_parquet, write_shard


def test_each_form_gives_the_tables_of_the_same_images_in_folders(tmp_path):
    project = mark_project(tmp_path)
    for name in ("sky", "sea"):
        shutil.copytree(tmp_path / name, tmp_path / "classes" / name)
    project.study |= {"classes": "classes", "concepts": {"folder": "marked"}}
    project.snakemake(project.target("tables/ranking.csv"), project.target("tables/summary.csv"))
    expected = {name: project.table(name) for name in ("ranking", "summary")}
    assert set(expected["ranking"]["class"]) == {"sea", "sky"}

    in_turn = [encoded(image) for image in np.stack([PHOTOS["sky"], PHOTOS["sea"]], axis=1).reshape(60, 16, 16, 3)]
    write_parquet(tmp_path / "all.parquet", in_turn)
    write_shard(tmp_path / "all.tar", in_turn)
    project.study["classes"] = {
        "sea": {"table": "all.parquet", "where": {"label": 1}},
        "sky": {"table": "*.tar", "where": {"cls": 0}},
    }
    outcome = project.snakemake(project.target("tables/ranking.csv"), project.target("tables/summary.csv"))
    assert (outcome.jobs["unpack_shards"], outcome.photos_seen) == (2, 0)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(project.table(name), table)
