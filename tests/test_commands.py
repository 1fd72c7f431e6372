"""init, layers, check, figures and clean, and a study as people really have it."""

import json
import re
import shutil
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
import yaml
from PIL import Image

from projects import REPOSITORY, command, read_photos, write_photos
from robust_tcav.cli.init import start_study
from robust_tcav.core.messages import StudyError
from robust_tcav.store.packs import Shelf
from robust_tcav.study.editor_schema import study_schema
from robust_tcav.study.lenient import read_leniently
from robust_tcav.study.reading import read_study
from tiny import tiny_project


def folders(root, **counts):
    for seed, (name, count) in enumerate(counts.items()):
        write_photos(root / name, count, seed)
    return root


def test_help_imports_no_library_but_the_command_lines():
    script = "import sys, robust_tcav.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "snakemake", "h5py"} & set(loaded)


def test_init_recognises_the_layout_of_tensorflow_tcav(tmp_path):
    sets = {f"random500_{number}": 2 for number in range(11)}
    root = folders(tmp_path / "tcav", zebra=2, striped=2, dotted=2, random_discovery=2, **sets)
    start_study(root, file := tmp_path / "studies" / "new.yaml", "keras.applications.InceptionV3", [], {})
    study = read_study(file)
    assert (list(study.classes), list(study.concepts)) == (["zebra"], ["dotted", "striped"])
    assert [each.path for each in study.negatives.folders] == [root / name for name in sets]
    with pytest.raises(StudyError, match="already there"):
        start_study(root, file, "keras.applications.InceptionV3", [], {})


def test_init_keeps_names_as_they_are_and_fits_the_sets_to_the_pool(tmp_path):
    names = ["1", "Zèbre rayé", "a: #b, [c]", "no", "null"]
    root = folders(tmp_path, **{f"concepts/{name}": 2 for name in names}, **{"classes/007": 2, "random": 170})
    start_study(root, file := tmp_path / "study.yaml", f"{tmp_path}/my net.keras", [], {"pixels": [0, 1]})
    study = read_study(file)
    assert {name: each.path.name for name, each in study.concepts.items()} == {name: name for name in names}
    assert (list(study.classes), study.negatives.sets, study.negatives.sizes) == (["007"], 3, [50])
    assert study.models["my_net"].source == f"{tmp_path}/my net.keras"


def test_init_leaves_scaling_and_classes_to_the_user(tmp_path):
    root = folders(tmp_path, cat=2, fur=2, random=9)
    told = "\n".join(start_study(root, file := tmp_path / "study.yaml", "model.keras", [], {}))
    assert re.search("To do.*pixels.*To do.*labels.*To do.*classes", told, re.DOTALL)
    with pytest.raises(StudyError, match="pixels scaled"):
        read_study(file)


SHORTHANDS = """
models: {a: hf://a/b, 1: {source: m.keras, pixels: [0, 1], layers: 7, size: 8, output: 1}}
classes: {no: 1}
concepts: {b: {path: b, negatives: [x, y]}}
negatives: pool
cavs: {methods: [mean, {sgd: {alpha: 0.01}}], settings: {mean: {}}}
experiments: {variance: , remove: {n: 3}, sort: true, maps: {photos: a.jpg}, retrain: {add: a.jpg, add_to: {b: c}}}
"""


@pytest.mark.parametrize(
    "text",
    [SHORTHANDS, *(file.read_text() for file in [REPOSITORY / "config.yaml", *sorted(REPOSITORY.glob("studies/*"))])],
    ids=len,
)
def test_the_schema_takes_what_the_product_takes(tmp_path, text):
    (tmp_path / "study.yaml").write_text(text)
    read_study(tmp_path / "study.yaml")
    schema, keys = json.loads(study_schema()), json.loads(json.dumps(yaml.safe_load(text)))
    jsonschema.validate(keys, schema)
    for wrong in ({"concept": {}}, {"cavs": {"methods": "svn"}}, {"concepts": {"a": {"path": "a", "count": 0}}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(keys | wrong, schema)


def test_the_published_schema_is_current():
    assert (REPOSITORY / "docs" / "study.schema.json").read_text() == study_schema()


def test_labels_may_come_from_a_file_saved_on_windows(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    project.study["models"]["tiny"]["labels"] = "names.txt"
    (tmp_path / "names.txt").write_bytes("\ufeffwarm \r\nvert clair\r\nno\r\n\r\n".encode())
    assert read_study(project.save()).models["tiny"].labels == ["warm", "vert clair", "no"]


def test_a_faulty_part_is_reported_once_and_the_rest_is_read(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    del project.study["models"]["tiny"]["pixels"]
    project.study["concepts"]["blue"] = {"path": 0.5, "cuont": 0, "zzz": 1}
    project.study["negativs"] = project.study.pop("negatives")
    study, problems = read_leniently(project.save())
    expected = ["'negativs'", "pixels scaled", "'cuont'", "'zzz'"]
    assert [[text in problem for problem in problems].count(True) for text in expected] == [1] * 4
    assert (study.negatives.sets, "red" in study.concepts) == (3, True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tiny_project(tmp_path_factory.mktemp("commands"))


def test_layers_lists_shapes_and_marks_the_suggested(project):
    lines = command(project.folder, "layers", "tiny.keras").output.splitlines()
    assert lines[:2] == ["loading tiny.keras", "tiny.keras: input 8 × 8 × 3; 3 classes"]
    assert [line.split() for line in lines[4:6]] == [["first", "90", "90"], ["*", "second", "12", "12", "suggested"]]
    assert "cannot be used" in lines[6]


def test_check_reports_every_problem_at_once(project, tmp_path):
    study = json.loads(json.dumps(project.study))
    study["models"]["tiny"]["layers"] = ["frist", "second", "thrid"]
    study["classes"]["wram"] = "photos/warm"
    study["concepts"] |= {"gone": "photos/rde", "damaged": str(write_photos(tmp_path, 3, seed=9))}
    study |= {"cavs": {"seed": 2, "test_fraction": 2}, "negatives": "photos/random"}
    for name in ("000.png", "001.png", "phone.heic"):
        (tmp_path / name).write_text(name)
    (project.folder / "faulty.yaml").write_text(yaml.safe_dump(study))
    outcome = command(project.folder, "check", "faulty.yaml", check=False)
    problems = [line for line in outcome.output.splitlines() if line.startswith("- ")]
    expected = [
        "'seed'",
        "test_fraction",
        "'rde'",
        "need 500 photos",
        "'frist'",
        "'thrid'",
        "'wram'",
        "000.png",
        "001.png",
    ]
    assert len(problems) == len(expected)
    assert [text for text, problem in zip(expected, problems, strict=True) if text not in problem] == []
    assert outcome.code == 1
    assert re.search("concepts.red: 20 photos.*Warning: .*phone.heic", outcome.output, re.DOTALL)


def test_check_foretells_the_store_and_the_figures_are_those_made(project):
    checked = command(project.folder, "check", project.save()).output
    size = 4 * (90 + 12) * (2 * 24 + 40 + 60)
    assert f"will add about {size / 1000:.1f} kB" in checked
    ran = project.command_line("--keep-going").output
    assert re.search("fitting CAVs.*scoring.*drawing figures.*“red” raises “warm”.*\nReport: [^\n]*\n$", ran, re.DOTALL)
    assert "jobid" not in ran
    assert "will add about 0 bytes" in command(project.folder, "check", project.file).output
    listed = re.findall(r"^reports/\S+", command(project.folder, "figures", project.file).output, re.MULTILINE)
    assert sorted(project.folder / name for name in listed) == sorted(project.report.glob("figures/*"))
    page = (project.report / "index.html").read_text(encoding="utf-8")
    assert page.count('alt="As the network sees it"') == 8


def test_clean_frees_only_what_no_study_uses(tmp_path):
    project = tiny_project(tmp_path)
    project.make_tables()
    (own := tmp_path / "data" / "models" / "mine.keras").write_text("the user's own")
    del project.study["concepts"]["blue"]
    project.study["models"]["tiny"]["layers"] = ["first"]
    project.study["experiments"] = {"remove": {"n": 2, "trials": 2}}
    targets = [project.target(f"tables/{name}.csv") for name in ("summary", "remove")]
    project.snakemake(*targets)

    def files():
        return {file: file.stat().st_size for file in tmp_path.glob("data/[sc][ta]*/**/*.h5")}

    before = files()
    assert "Would free" in command(tmp_path, "clean", "--dry-run").output
    assert files() == before
    command(tmp_path, "clean")
    [shelf] = tmp_path.glob("data/store/*/activations/*")
    assert (shelf.name, len(Shelf(shelf).index), len(list(tmp_path.glob("data/cavs/*")))) == ("first", 24 + 20 + 60, 2)
    assert "Nothing to be done" in project.snakemake(*targets).output
    project.study["cavs"]["seeds"] = 3
    assert not project.make_tables().loaded_a_network
    (tmp_path / "photos").rename(tmp_path / "away")
    assert "Nothing was removed" in command(tmp_path, "clean", check=False).output
    project.file.unlink()
    command(tmp_path, "clean")
    assert (files(), own.exists(), project.table("summary").empty) == ({}, True, False)


def save_messily(pixels, number, stem):
    """In one of many ways that lose nothing."""
    image, exif = Image.fromarray(pixels), Image.Exif()
    exif[0x0112] = 8  # shown a quarter turn anticlockwise
    turned, grey = Image.fromarray(np.rot90(pixels, -1)), pixels[..., 0]
    ways = [
        (image, ".BMP", {}),
        (image, ".WebP", {"lossless": True}),
        (image.convert("CMYK"), ".TIF", {}),
        (image.convert("RGBA"), ".png", {}),
        (image.quantize(), ".PNG", {}),
        (turned, ".png", {"exif": exif}),
        (turned, ".tiff", {"exif": exif}),
        (turned, ".webp", {"exif": exif, "lossless": True}),
        (Image.fromarray(grey), ".png", {}),
        (Image.fromarray(grey.astype(np.uint16) * 257), ".png", {}),
        (Image.fromarray(grey.astype(np.uint16) * 257), ".tif", {}),
        (Image.fromarray(grey).convert("LA"), ".png", {}),
    ]
    image, suffix, options = ways[number % len(ways)]
    stem.parent.mkdir(parents=True, exist_ok=True)
    image.save(f"{stem}{suffix}", **options)


def test_messy_but_lossless_copies_give_the_scores_of_the_clean_folders(tmp_path):
    project = tiny_project(tmp_path)
    # Splits and draws follow the files' bytes, so there are none here.
    project.study |= {"negatives": {"folders": "photos/random"}, "cavs": {"seeds": 1, "test_fraction": 0}}
    for folder in (tmp_path / "photos").iterdir():
        files = sorted(folder.iterdir())
        for number, (file, pixels) in enumerate(zip(files, read_photos(files), strict=True)):
            pixels = pixels[..., [0, 0, 0]] if number % 12 >= 8 else pixels
            Image.fromarray(pixels).save(file)
            save_messily(
                pixels, number, tmp_path / "messy" / folder.name / f"été [{number % 2}]" / f"{{a}} b ({number})"
            )
        for name in (".DS_Store", "Thumbs.db", "._001.png", "notes.txt"):
            (tmp_path / "messy" / folder.name / name).write_text("not a photo")
    project.make_tables()
    clean = project.table("scores")
    shutil.rmtree(tmp_path / "photos")
    (tmp_path / "messy").rename(tmp_path / "photos")
    assert project.make_tables().photos_seen == 124
    for column in ("score", "mean_sensitivity", "alignment"):
        assert list(project.table("scores")[column]) == pytest.approx(list(clean[column]), abs=1e-6)
