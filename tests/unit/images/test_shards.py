"""Parquet files and WebDataset shards give the very images that folders do."""

import json
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from robust_tcav import StudyError
from robust_tcav.core.files import digest_of_file
from robust_tcav.images import archives
from robust_tcav.images.archives import unpack_shards
from robust_tcav.images.settings import Images
from robust_tcav.images.shards import shards_of
from robust_tcav.study.schema import Study
from robust_tcav.study.set_files import builder_for
from shard_files import LABELS, encoded_images, write_parquet, write_shard

IMAGES = encoded_images(12)


def class_contents(folder, keys):
    """The bytes of each image of a class with these keys."""

    def provide(spec: Images, seed):
        files = shards_of(spec.table) if spec.table else [Path(spec.archive)]
        unpack_shards({str(file): digest_of_file(file) for file in files}, folder / "unpacked")
        return folder / "unpacked"

    given = {"name": "s", "models": {"m": "m.keras"}, "classes": {"zebra": keys}, "concepts": {"c": "c"}}
    study = Study.model_validate(given | {"negatives": "n"}, context={"folder": folder})
    photos = builder_for(study, "m", provide).sources().classes["zebra"].read(folder / "digests")
    return {(photos.folder / name).read_bytes() for name in photos.files.values()}


@pytest.fixture
def folder(tmp_path):
    write_parquet(tmp_path / "train.parquet", IMAGES)
    write_shard(tmp_path / "all.tar", IMAGES)
    (tmp_path / "shards").mkdir()
    for number in (0, 1):  # both number their samples from 0
        write_shard(tmp_path / f"shards/part-{number}.tar", IMAGES[6 * number : 6 * number + 6])
    return tmp_path


@pytest.mark.parametrize(
    "keys",
    [
        {"table": "train.parquet", "file": "image", "where": {"label": 1}},
        {"table": "train.parquet", "where": {"label_name": "Zebra"}},
        {"table": "shards/part-*.tar", "where": {"cls": 1}},
        {"table": "shards", "where": {"weight": {"min": 300}}},
        {"archive": "all.tar", "where": {"cls": 1}},
        {"archive": "train.parquet", "where": {"label": 1}},
    ],
)
def test_where_chooses_the_images_of_a_label(folder, keys):
    keys = keys | ({"sha256": digest_of_file(folder / keys["archive"])} if "archive" in keys else {})
    assert class_contents(folder, keys) == set(IMAGES[1::2])


@pytest.mark.parametrize(
    "keys",
    [
        {"table": "train.parquet"},
        {"table": "all.tar", "where": {"weight": {"min": 0}}},
        {"archive": "all.tar"},
        {"path": "x"},
    ],
)
def test_samples_of_several_labels_are_never_one_class(folder, keys):
    with tarfile.open(folder / "all.tar") as shard:
        shard.extractall(folder / "x", filter="data")
    keys = keys | ({"sha256": digest_of_file(folder / "all.tar")} if "archive" in keys else {})
    with pytest.raises(StudyError, match="labels 0 and 1, so they are not one class"):
        class_contents(folder, keys)


def test_a_parquet_file_without_images_is_a_table_like_any(tmp_path):
    for number, content in enumerate(IMAGES):
        (tmp_path / f"{number}.png").write_bytes(content)
    pq.write_table(pa.table({"id": range(12), "ok": [True, None, False] * 4}), tmp_path / "labels.parquet")
    keys = {"table": "labels.parquet", "file": "{id}.png", "where": {"ok": "yes"}}
    assert class_contents(tmp_path, keys) == set(IMAGES[::3])


def test_files_that_only_lie_beside_the_images_are_passed_over(folder):
    pq.write_table(pa.table({"hash": [b"1", b"2"]}), folder / "shards/part-0.parquet")
    assert class_contents(folder, {"table": "shards", "where": {"cls": [0, 1]}}) == set(IMAGES)
    (folder / "x").mkdir()
    (folder / "x/1.png").write_bytes(IMAGES[0])
    (folder / "x/1.json").touch()
    assert class_contents(folder, {"path": "x"}) == {IMAGES[0]}


def test_a_column_cannot_write_outside_the_folder(tmp_path):
    pq.write_table(pa.table({"../../up": IMAGES}), tmp_path / "t.parquet")
    assert class_contents(tmp_path, {"table": "t.parquet"}) == set(IMAGES)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: file.write_bytes(b""), "damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-40]), "damaged"),
        (lambda file: write_parquet(file, []), "no rows"),
        (lambda file: write_parquet(file, [IMAGES[0], b"text"]), "Row 2 of .* no readable image"),
        (lambda file: write_parquet(file, IMAGES * 2), "unpacks to more than"),
    ],
)
def test_a_bad_parquet_file_is_refused_and_leaves_nothing(folder, write, message, monkeypatch):
    monkeypatch.setattr(archives, "MOST_FILES", 20)
    write(folder / "train.parquet")
    with pytest.raises(StudyError, match=message):
        class_contents(folder, {"table": "train.parquet", "where": {"label": 1}})
    assert not (folder / "unpacked").exists()


def test_a_format_that_is_no_table_is_named(tmp_path):
    (tmp_path / "coco.json").write_text(json.dumps({"images": []}))
    with pytest.raises(StudyError, match="CSV or Parquet"):
        class_contents(tmp_path, {"table": "coco.json", "file": "file_name"})


def test_a_folder_of_folders_stands_for_the_classes(tmp_path):
    for name in (*LABELS, ".hidden"):
        (tmp_path / "all" / name).mkdir(parents=True)
    given = {"name": "s", "models": {"m": "m.keras"}, "concepts": {"c": "c"}}
    study = Study.model_validate(given | {"classes": "all"}, context={"folder": tmp_path})
    assert {name: spec.path for name, spec in study.classes.items()} == {
        name: tmp_path / "all" / name for name in LABELS
    }
    with pytest.raises(ValueError, match="has no subfolders"):
        Study.model_validate(given | {"classes": "all/zebra"}, context={"folder": tmp_path})
