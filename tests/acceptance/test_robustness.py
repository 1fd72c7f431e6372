import re
import shutil

import pytest
import yaml

from projects import REPOSITORY, Project
from robust_tcav.core.files import digest_of_file
from rows import some

pytestmark = pytest.mark.acceptance


def copy_photos(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return [shutil.copyfile(file, folder / f"{file.parent.name}-{file.name}").name for file in files]


def test_photos_of_another_kind_in_a_concept_are_pointed_out(shared, tmp_path):
    photos = {name: sorted((shared / "photos" / name).iterdir()) for name in ("striped", "lion", "street", "sea")}
    copy_photos(photos["striped"][:47], tmp_path / "striped")
    planted = copy_photos([photos[name][0] for name in ("lion", "street", "sea")], tmp_path / "striped")
    study = {
        "name": "planted",
        "models": {"resnet18": "hf://timm/resnet18.a1_in1k"},
        "classes": {"zebra": {"path": str(shared / "photos" / "zebra"), "count": 30}},
        "concepts": {"striped": "striped"},
        "negatives": {"pool": str(shared / "photos" / "random"), "sets": 1},
        "experiments": ["leave_one_out"],
    }
    project = Project(tmp_path, study)
    project.command_line()
    page = (project.report / "index.html").read_text(encoding="utf-8")
    flagged = re.findall(r'"flagged"><img [^>]*><figcaption><code>(.*?)</code>', page)
    assert set(planted) <= set(flagged)
    assert len(flagged) - len(planted) < 47 / 4  # it does not simply name them all
    advice = page[page.index('id="advice"') : page.index('id="details"')]
    assert [name for name in planted if name not in advice] == []


@pytest.mark.slow
def test_the_thesis_study_runs_with_random_weights_on_a_few_photos(shared, tmp_path):
    study = yaml.safe_load((REPOSITORY / "studies" / "thesis.yaml").read_text(encoding="utf-8"))
    stand_ins = {"cab": "street", "aircraft carrier": "sky", "grassland": "forest", "ocean": "sea"}
    for name, spec in (study["classes"] | study["concepts"]).items():
        spec["sample"] = 3 if name in study["classes"] else 6
        files = sorted((shared / "photos" / stand_ins.get(name, name)).iterdir())[:6]
        copy_photos(files, tmp_path / (spec.get("path") or spec["folder"]))
    archive = tmp_path / shutil.make_archive(tmp_path / "textures", "gztar", tmp_path, "dtd")
    for name in ("striped", "dotted"):
        study["concepts"][name] |= {"archive": archive.name, "sha256": digest_of_file(archive)}
    copy_photos(sorted((shared / "photos" / "random").iterdir())[:20], tmp_path / study["negatives"]["pool"])
    study["models"]["inception_v3"]["weights"] = "random"
    study["negatives"] |= {"sets": 2, "sizes": [6, 8]}
    study["cavs"] |= {"seeds": 2, "settings": {"sgd_average": {"count": 2}}}
    study["experiments"]["remove"] |= {"n": [1, 2], "trials": 3}
    study["experiments"]["add_noise"] |= {"n": [2], "trials": 3}
    study["experiments"]["threshold"] |= {"random_cavs": 2, "noise_images": 2}
    project = Project(tmp_path, study)
    # Its figures are left out for time: the tests draw them all.
    project.command_line(*(project.target(f"tables/{name}.csv") for name in ["classes", *study["experiments"]]))
    assert list(project.table("classes")["label_name"]) == ["zebra", "lion", "cab", "aircraft_carrier"]
    for name in some(study["experiments"]):
        measures = project.table(name).filter(regex="^(score|score_mean|cosine)$")
        assert measures.count().sum() == measures.size > 0
    assert list(project.table("variance")["layer"].unique()) == ["mixed4", "mixed6", "mixed8", "mixed9", "mixed10"]
    assert len(project.table("variance_controls")) == 4 * 5 * 5 * 2
