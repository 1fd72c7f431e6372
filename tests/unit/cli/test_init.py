import re

import pytest

from projects import write_photos
from robust_tcav.cli.init import start_study
from robust_tcav.core.messages import StudyError
from robust_tcav.study.reading import read_study


def folders(root, **counts):
    for seed, (name, count) in enumerate(counts.items()):
        write_photos(root / name, count, seed)
    return root


def test_init_keeps_names_as_they_are_and_fits_the_sets_to_the_pool(tmp_path):
    names = ["1", "Zèbre rayé", "a: #b, [c]", "no", "null"]
    root = folders(tmp_path, **{f"concepts/{name}": 2 for name in names}, **{"classes/007": 2, "random": 170})
    start_study(root, file := tmp_path / "study.yaml", f"{tmp_path}/my net.keras", [], {"pixels": [0, 1]})
    study = read_study(file)
    assert {name: each.path.name for name, each in study.concepts.items()} == {name: name for name in names}
    assert (list(study.classes), study.negatives.sets, study.negatives.sizes) == (["007"], 3, [50])
    assert study.models["my_net"].source == f"{tmp_path}/my net.keras"


@pytest.mark.parametrize("labels", [None, ["dog", "cat"]])
def test_a_folder_of_only_classes_gives_a_study_that_discovers(tmp_path, labels):
    root = folders(tmp_path / "photos", dog=2, cat=2)
    told = start_study(root, file := tmp_path / "study.yaml", "model.keras", [], {"pixels": [0, 1], "labels": labels})
    study = read_study(file)
    assert (list(study.classes), list(study.chosen_steps())) == (["cat", "dog"], ["discover"])
    assert study.models["model"].labels == (labels or ["cat", "dog"])
    assert not any("To do" in line for line in told)


def test_a_data_sets_parts_are_not_taken_for_classes_and_negative_may_be_one(tmp_path):
    root = folders(tmp_path, **{f"{part}/{name}": 2 for part in ("train", "val") for name in ("negative", "positive")})
    with pytest.raises(StudyError, match=r"parts of a data set.*val"):
        start_study(root, tmp_path / "study.yaml", "model.keras", [], {})
    start_study(root / "val", file := tmp_path / "study.yaml", "model.keras", [], {"pixels": [0, 1]})
    assert list(read_study(file).classes) == ["negative", "positive"]


def test_init_leaves_scaling_and_classes_to_the_user(tmp_path):
    root = folders(tmp_path, cat=2, fur=2, random=9)
    told = "\n".join(start_study(root, file := tmp_path / "study.yaml", "model.keras", [], {}))
    assert re.search("To do.*pixels.*To do.*labels.*To do.*classes", told, re.DOTALL)
    with pytest.raises(StudyError, match="has no classes"):
        read_study(file)
