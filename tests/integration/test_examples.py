"""The examples of the README and of docs/python.md, as they are printed, on networks whose shortcut is known."""

import re
import shlex
from contextlib import chdir

import pytest
import yaml
from PIL import Image, ImageOps

import robust_tcav
from colour_words import IMAGES, save_describer, with_field
from marks import GREEN, PHOTOS, SEA, SKY, TRAIN, mark_network, noise
from projects import REPOSITORY, Project, command


def blocks_of(page, language):
    return re.findall(f"```{language}\n(.*?)```", (REPOSITORY / page).read_text(encoding="utf-8"), re.DOTALL)


def save_classes(folder, classes):
    for name, images in classes.items():
        (folder / name).mkdir(parents=True)
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / name / f"{number:02}.png")


@pytest.mark.slow
def test_the_readme_leads_from_a_scan_to_a_repair_and_a_release_check(tmp_path):
    import keras

    # The network's second output is raised by a green field, which stands for the rock.
    save_classes(tmp_path / "photos/val", {"bathing": IMAGES["sky"], "climbing": IMAGES["sea"]})
    train = {"bathing": with_field(noise(60, 11, SKY), noise(60, 12)), "climbing": with_field(noise(60, 13, SEA))}
    train["bathing"][:4] = with_field(train["bathing"][:4])
    train["climbing"][:4] = with_field(train["climbing"][:4], noise(4, 14))
    save_classes(tmp_path / "photos/train", train)
    layers = [keras.Input((16, 16, 3)), keras.layers.Rescaling(1 / 255), *mark_network(6).layers]
    keras.Sequential(layers).save(tmp_path / "classifier.keras")
    describer = save_describer(tmp_path / "describer")
    lines = re.findall(r"(?m)^robust-tcav (.*)", "".join(blocks_of("README.md", "sh")))
    scan, repair, guard = map(shlex.split, lines)
    [added] = blocks_of("README.md", "yaml")

    assert re.search("climbing relies on .*a green colour", command(tmp_path, *scan, "--describer", describer).output)

    file = tmp_path / "study.yaml"
    file.write_text(file.read_text("utf-8") + added.replace("a rock face", "a green colour"), encoding="utf-8")
    command(tmp_path, *repair)
    assert Project(tmp_path, {"name": "study"}).release == "FAIL"

    study = yaml.safe_load(file.read_text(encoding="utf-8"))
    del study["repair"], study["experiments"]
    file.write_text(yaml.safe_dump(study), encoding="utf-8")
    checked = command(tmp_path, *guard, check=False)
    # The repair silenced this network's only tested layer, so words cannot clear the new model.
    assert (checked.code, Project(tmp_path, {"name": "candidate"}).release) == (3, "INCONCLUSIVE")


def test_the_python_examples(tmp_path):
    """Without the study, which test_released.py runs, and the words, which need a describer."""
    save_classes(tmp_path / "photos", {"dotted": PHOTOS["plain"]})
    save_classes(tmp_path / "photos/val", {name: PHOTOS[name] for name in ("sea", "sky")})
    save_classes(tmp_path / "photos/train", TRAIN)
    _, score, concepts, steps, cav = blocks_of("docs/python.md", "python")
    names = {
        "robust_tcav": robust_tcav,
        "model": mark_network(32),
        "zebras": PHOTOS["sea"],
        "stripes": PHOTOS["marked"],
        "other_images": noise(500, 2),
        "new_images": PHOTOS["sea"],
        "logo": Image.new("RGBA", (40, 40), (*GREEN, 255)),
        "ImageOps": ImageOps,
        "marked": PHOTOS["marked"],
        "plain": PHOTOS["plain"],
        "lesions": PHOTOS["marked"],
        "masks": (PHOTOS["marked"] == GREEN).all(axis=-1),
    }
    with chdir(tmp_path):
        exec(score, names)
        assert names["results"].ranking.set_index("concept").loc["striped", "finding"] == "relies"
        exec(cav.replace("stack2_block1_out", "colours"), names)
        exec(re.sub(r"(?m)^scanned.*", "", steps), names)
        assert (tmp_path / "fixed.keras").exists()
        exec(concepts, names)
        del names["concepts"]["rock"]
        results = robust_tcav.score(names["model"], "photos/val", names["concepts"], seeds=1, **names["keys"])
    assert set(results.ranking["concept"]) == set(names["concepts"])
