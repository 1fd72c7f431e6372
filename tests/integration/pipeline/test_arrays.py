"""Whole studies of arrays, scans and a table's columns."""

import json

import keras
import nibabel
import numpy as np
import pytest
from pydicom import dcmread
from pydicom.data import get_testdata_file

from direct_scores import assert_scores, random_sets, with_keras
from projects import Project, command
from rows import some

PATIENT = "Doe^Jane"
LOOKS = {"dream": {"steps": 1}, "saliency": {"steps": 2, "samples": 2}, "maps": {}, "discover": {"components": 2}}


def save_scan(file, values):
    scan = dcmread(get_testdata_file("CT_small.dcm"))
    scan.set_pixel_data((1000 * values[..., 0]).round().astype("i2"), "MONOCHROME2", 16)
    scan.PatientName = scan.PatientID = PATIENT
    scan.WindowCenter, scan.WindowWidth, scan.VOILUTFunction = -524, 1000, "LINEAR_EXACT"  # its intercept is -1024
    scan.save_as(file)


SAVERS = {
    "npy": np.save,
    "nii.gz": lambda file, values: nibabel.save(nibabel.Nifti1Image(values[..., 0], np.eye(4)), file),
    "dcm": save_scan,
}


def classifier(shape, with_age):
    layers, rank = keras.layers, len(shape) - 1
    inputs = [keras.Input(shape, name="image"), *[keras.Input((1,), name="age")] * with_age]
    if rank:
        x = getattr(layers, f"Conv{rank}D")(4, 3, activation="tanh", name="middle")(inputs[0])
        x = getattr(layers, f"GlobalMaxPooling{rank}D")()(x)
    else:
        x = layers.Dense(5, "tanh", name="middle")(inputs[0])
    x = layers.Dense(6, "tanh")(layers.Concatenate()([x, inputs[1]]) if with_age else x)
    return keras.Model(inputs if with_age else inputs[0], layers.Dense(3, "softmax")(x))


@pytest.mark.acceptance
def test_one_study_of_channels_volumes_vectors_and_scans_with_ages(tmp_path):
    keras.utils.set_random_seed(0)
    kinds = {
        "bands": ((8, 8, 5), "npy"),
        "volume": ((5, 6, 7, 1), "nii.gz"),
        "vector": ((7,), "npy"),
        "scan": ((8, 8, 1), "dcm"),
    }
    models, expected, ages = {}, {}, np.linspace(-2, 2, 12, dtype="f4").round(2)
    rows = "".join(f"{number};{age:.2f}\r\n".replace(".", ",") for number, age in enumerate(ages))
    (tmp_path / "ages.csv").write_text(f"sep=;\r\nid;Age\r\n{rows}")
    for kind, (shape, suffix) in kinds.items():
        sets, is_scan = {name: own.round(3) for name, own in random_sets(shape).items()}, kind == "scan"
        for name, own in sets.items():
            (tmp_path / kind / name).mkdir(parents=True)
            for number, values in enumerate(own):
                SAVERS[suffix](tmp_path / kind / name / f"{number}.{suffix}", values)
        (model := classifier(shape, is_scan)).save(tmp_path / f"{kind}.keras")
        inputs = {name: [own, ages[:, None]] if is_scan else own for name, own in sets.items()}
        expected[kind] = with_keras(model, lambda outputs: sum(outputs[:, 1])), inputs
        table = {"table": "ages.csv", "file": "{id}.dcm"}
        at = {name: table | {"root": f"scan/{name}"} if is_scan else {"path": f"{kind}/{name}"} for name in sets}
        models[kind] = {"source": f"{kind}.keras", "layers": "middle", "classes": {"1": at["class"]}}
        models[kind] |= {"concepts": {"c": at["concept"]}, "negatives": [at["others"]]}
    models["bands"]["pixels"] = [0, 1]  # which they are in already
    models["scan"] |= {"pixels": [0, 1], "inputs": {"age": "age"}}
    study = {"name": "arrays", "models": models, "cavs": {"seeds": 1, "test_fraction": 0}, "experiments": LOOKS}
    output = (project := Project(tmp_path, study)).snakemake().output

    for row in some(project.table("summary").to_dict("records")):
        assert_scores(row, *expected.pop(row["model"]))
    assert not expected
    assert set(project.table("saliency")["model"]) == set(project.table("discover")["model"]) == {"bands", "scan"}
    assert "there is no plain picture to change" in (project.report / "answers.txt").read_text()
    for file in some(file for name in ("data", "reports") for file in (tmp_path / name).rglob("*") if file.is_file()):
        assert PATIENT.encode() not in file.read_bytes() + output.encode()

    models["scan"]["inputs"] = {"age": {"column": "years", "default": 0}}
    (tmp_path / "typo.yaml").write_text(json.dumps(study | {"models": {"scan": models["scan"]}}))
    assert "no table has a value under 'years'" in command(tmp_path, "check", "typo.yaml", check=False).output
    np.save(tmp_path / "bands/class/odd.npy", np.zeros((8, 8, 4)))
    np.save(tmp_path / "bands/class/wide.npy", np.full((8, 8, 5), 200.0))
    problems = command(tmp_path, "check", "study.yaml", check=False).output
    assert "odd.npy has the shape (8, 8, 4), but the model takes (8, 8, 5)" in problems
    assert "wide.npy run from 200 to 200" in problems
