"""init, layers, check, figures and clean, and a study as people really have it."""

import json
import re
import shutil

import numpy as np
import pytest
import yaml
from PIL import Image

from projects import command, read_photos, write_photos
from robust_tcav.cli.init import start_study
from robust_tcav.core.messages import StudyError
from robust_tcav.store.packs import RowStore
from robust_tcav.study.reading import read_study
from tiny import tiny_project


def folders(root, **counts):
    for seed, (name, count) in enumerate(counts.items()):
        write_photos(root / name, count, seed)
    return root


def test_init_recognises_the_layout_of_tensorflow_tcav(tmp_path):
    sets = {f"random500_{number}": 2 for number in range(11)}
    root = folders(tmp_path / "tcav", zebra=2, striped=2, dotted=2, random_discovery=2, **sets)
    start_study(root, file := tmp_path / "studies" / "new.yaml", "keras.applications.InceptionV3", [], {})
    study = read_study(file)
    assert (list(study.classes), list(study.concepts)) == (["zebra"], ["dotted", "striped"])
    assert [each.path for each in study.negatives.folders] == [root / name for name in sets]
    with pytest.raises(StudyError, match="already there"):
        start_study(root, file, "keras.applications.InceptionV3", [], {})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tiny_project(tmp_path_factory.mktemp("commands"))


def test_layers_lists_shapes_and_marks_the_suggested(project):
    lines = command(project.folder, "layers", "tiny.keras").output.splitlines()
    assert lines[:2] == ["loading tiny.keras ...", "tiny.keras: input 8 × 8 × 3; 3 classes"]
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
        "need 500 images",
        "'frist'",
        "'thrid'",
        "'wram'",
        "000.png",
        "001.png",
    ]
    assert len(problems) == len(expected)
    assert [text for text, problem in zip(expected, problems, strict=True) if text not in problem] == []
    assert outcome.code == 1
    assert re.search("concepts.red: 20 images.*Warning: .*phone.heic", outcome.output, re.DOTALL)


def test_check_foretells_the_store_and_the_figures_are_those_made(project):
    checked = command(project.folder, "check", project.save()).output
    size = 4 * (90 + 12) * (2 * 24 + 40 + 60)
    assert f"will add about {size / 1000:.1f} kB" in checked
    ran = project.command_line("--keep-going").output
    assert re.search("fitting CAVs.*scoring.*drawing figures.*\nReport: [^\n]*\n$", ran, re.DOTALL)
    assert project.answers["text"] in ran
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
    [row_store] = tmp_path.glob("data/store/*/activations/*")
    assert (row_store.name, len(RowStore(row_store).index), len(list(tmp_path.glob("data/cavs/*")))) == (
        "first",
        24 + 20 + 60,
        2 * 2,
    )  # with checksums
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
            (tmp_path / "messy" / folder.name / name).write_text("not an image")
    project.make_tables()
    clean = project.table("scores")
    shutil.rmtree(tmp_path / "photos")
    (tmp_path / "messy").rename(tmp_path / "photos")
    assert project.make_tables().photos_seen == 124
    for column in ("score", "mean_sensitivity", "alignment"):
        assert list(project.table("scores")[column]) == pytest.approx(list(clean[column]), abs=1e-6)
