import re

import pytest

from projects import REPOSITORY
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline.plan import Plan
from robust_tcav.study.lenient import read_leniently
from robust_tcav.study.reading import read_study
from tiny import tiny_project

STUDY = """\
models:
  net: {source: hf://timm/resnet18.a1_in1k}
classes:
  zebra: photos/zebra
concepts:
  striped: {path: photos/striped, count: 50}
negatives: {pool: photos/random}
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "herd.yaml").write_bytes(text.encode(encoding))
        return read_study(tmp_path / "herd.yaml")

    return read


def test_defaults(read, tmp_path):
    study = read(STUDY)
    assert (study.name, study.models["net"].gradient) == ("herd", "probability")
    assert study.cavs.model_dump() == {"methods": {"mean": {}}, "seeds": 5, "test_fraction": 0.33}
    assert (study.negatives.sets, study.negatives.sizes) == (10, [50])
    assert study.classes["zebra"].path == tmp_path / "photos" / "zebra"
    assert study.classes["zebra"].label_for("net", "zebra") == "zebra"


@pytest.mark.parametrize("file", ["config.yaml", *sorted(REPOSITORY.glob("studies/*.yaml"))])
def test_the_shipped_studies_are_valid(file):
    assert read_study(REPOSITORY / file).models


@pytest.mark.parametrize(
    "text", ["{remove: {}}", "\n  remove:\n", "{remove: true, variance: false}", "[remove]", "remove"]
)
def test_each_way_of_switching_an_experiment_on(read, text):
    [(name, experiment)] = read(f"{STUDY}experiments: {text}").chosen_steps().items()
    assert (name, experiment.n, experiment.trials) == ("remove", [10, 20, 30], 50)


def test_a_file_saved_on_windows_is_the_same_study(read):
    assert read(STUDY.replace("\n", "\r\n"), "utf-8-sig") == read(STUDY)


@pytest.mark.parametrize("name", ["no", "1", "007", "1.10", "null", "2024-01-01", "Zèbre rayé", "a/b"])
def test_a_name_stays_as_typed(read, name):
    assert list(read(STUDY.replace("  striped:", f"  {name}:")).concepts) == [name]


@pytest.mark.parametrize(
    "cavs",
    [
        "{methods: {mean: , sgd: {alpha: 1e-2}}}",
        "{methods: [mean, {sgd: {alpha: 0.01}}]}",
        "{methods: [mean, sgd], settings: {sgd: {alpha: 0.01}}}",
    ],
)
def test_a_method_takes_settings(read, cavs):
    methods = read(f"{STUDY}cavs: {cavs}").cavs.methods
    assert (list(methods), methods["sgd"]["alpha"]) == (["mean", "sgd"], 0.01)


def test_one_value_stands_for_a_list(read):
    study = read(
        STUDY.replace("random}", "random, sizes: 20}").replace("in1k}", "in1k, layers: a}") + "cavs: {methods: svm}"
    )
    assert (study.negatives.sizes, study.models["net"].layers, list(study.cavs.methods)) == ([20], ["a"], ["svm"])


def test_the_nearest_owner_gives_classes_concepts_and_negatives(read):
    study = read("""
        models:
          plain: hf://a/b
          own: {source: hf://a/c, negatives: model, classes: {lion: {path: lion, concepts: [mane]}}}
        classes: {zebra: {path: zebra, label: {plain: 340}}}
        concepts: {mane: mane, ruler: {path: ruler, negatives: concept}}
        negatives: study
    """)
    plain, own = study.question("plain"), study.question("own")
    assert {name: each.pool.path.name for name, each in plain.negatives_of.items()} == {
        "mane": "study",
        "ruler": "concept",
    }
    assert {name: each.pool.path.name for name, each in own.negatives_of.items()} == {"mane": "model"}
    assert (plain.concepts_of, own.concepts_of) == ({"zebra": ["mane", "ruler"]}, {"lion": ["mane"]})
    assert plain.classes["zebra"].label_for("plain", "zebra") == 340


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("concepts:", "concept:", "unknown key 'concept'. Did you mean 'concepts'?"),
        ("count:", "cuont:", "concepts.striped: unknown key 'cuont'. Did you mean 'count'?"),
        ("in1k}", "in1k, gradient: logits}", "models.net.gradient: unknown value 'logits'. Did you mean 'logit'?"),
        ("", "cavs: {methods: [svn]}", "unknown method 'svn'. Did you mean 'svm'?"),
        ("", "cavs: {methods: {sgd: {alfa: 1}}}", "sgd: unknown key 'alfa'. Did you mean 'alpha'?"),
        ("", "cavs: {methods: [svm, svm]}", "listed twice"),
        ("", "cavs: {methods: []}", "cavs.methods: give at least one"),
        ("", "cavs: {test_fraction: 33}", "cavs.test_fraction: should be less than 1"),
        ("", "cavs: {seeds: 1000000}", "cavs.seeds: should be less than or equal to 1000"),
        ("", "experiments: {varience: {}}", "experiments: unknown key 'varience'. Did you mean 'variance'?"),
        ("", "experiments: [varience]", "experiments: unknown key 'varience'. Did you mean 'variance'?"),
        ("", "experiments: {threshold: {lamda: 1}}", "threshold: unknown key 'lamda'. Did you mean 'lambda'?"),
        ("", "experiments: {remove: {n: 0}}", "experiments.remove.n.0: should be greater than or equal to 1"),
        ("", "experiments: {remove: {trials: 99999}}", "trials: should be less than or equal to 10000"),
        ("", "experiments: {remove: {concepts: stripes}}", "has no concept 'stripes'. Did you mean 'striped'?"),
        ("", "experiments: {remove: {methods: svm}}", "no method 'svm'. The choices are: mean. List it under cavs"),
        ("", "experiments: {remove: {layers: conv}}", "no layer 'conv'. List it under its model's layers"),
        ("", "experiments: {remove: {negative_size: 500}}", "the negatives of 'striped' come in 50."),
        ("", "experiments: {remove: {negative_set: 10}}", "the sets of 'striped' run from 0 to 9."),
        ("", "experiments: {remove: {seed: 5}}", "seeds run from 0 to 4."),
        ("", "experiments: {retrain: {add_to: {stripes: a.jpg}}}", "add_to: the study has no concept 'stripes'"),
        ("", "experiments: {classifiers: {methods: svn}}", "unknown method 'svn'. Did you mean 'svm'?"),
        ("", "name: ../elsewhere", "name: the name becomes a folder"),
        ("", "classes: {}", "line 8 is not valid YAML: the key 'classes' is given twice"),
        ("  zebra", "\tzebra", "Indent with spaces"),
        ("models:", "```yaml\nmodels:", "Remove the ``` lines"),
        ("net: {", "net:\xa0{", "no-break spaces"),
        ("count: 50", "count: 50, sample: 5", "not both"),
        ("count: 50", "count: 0", "concepts.striped.count: should be greater than or equal to 1"),
        ("path: photos/striped", "archive: https://example.org/a.zip", "needs its sha256"),
        ("in1k}", "in1k, pixels: 255}", "pixels is [lowest, highest]"),
        ("source: hf://timm/resnet18.a1_in1k", "train: {}, pixels: [0, 1]", "train sets the weights and the scaling"),
        ("photos/zebra", "{path: z, concepts: [stripes]}", "unknown concept 'stripes'. Did you mean 'striped'?"),
        ("photos/zebra", "{path: z, label: {nett: 1}}", "unknown model 'nett'. Did you mean 'net'?"),
        ("photos/zebra", "{path: z, label: [1]}", "classes.zebra.label: give an index"),
        ("negatives: {pool: photos/random}", "", "concept 'striped' has no negatives"),
        ("pool: photos/random", "folders: [a, b], sizes: [5]", "Ready-made folders are used whole"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place_and_cure(read, old, new, message):
    with pytest.raises(StudyError, match=re.escape(message)) as caught:
        read(STUDY.replace(old, new) if old else STUDY + new)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "not a study"),
        (STUDY + "# 、", "cp932", "Save it with the encoding UTF-8"),
        ("#" * 1_000_001, "utf-8", "larger"),
    ],
    ids=["empty", "cp932", "huge"],
)
def test_a_file_that_is_no_study_is_refused(read, text, encoding, message):
    with pytest.raises(StudyError, match=message):
        read(text, encoding)


def test_labels_may_come_from_a_file_saved_on_windows(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    project.study["models"]["tiny"]["labels"] = "names.txt"
    (tmp_path / "names.txt").write_bytes("\ufeffwarm \r\nvert clair\r\nno\r\n\r\n".encode())
    assert read_study(project.save()).models["tiny"].labels == ["warm", "vert clair", "no"]


def test_a_faulty_part_is_reported_once_and_the_rest_is_read(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    project.study["models"]["tiny"]["pixels"] = [1, 0]
    project.study["concepts"]["blue"] = {"path": 0.5, "cuont": 0, "zzz": 1}
    project.study["negativs"] = project.study.pop("negatives")
    study, problems = read_leniently(project.save())
    expected = ["'negativs'", "pixels is", "'cuont'", "'zzz'"]
    assert [[text in problem for problem in problems].count(True) for text in expected] == [1] * 4
    assert (study.negatives.sets, "red" in study.concepts) == (3, True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return tiny_project(tmp_path_factory.mktemp("commands"))


def test_a_study_may_be_saved_as_windows_unicode(tmp_path):
    clean = read_study(file := tiny_project(tmp_path, with_model=False).save())
    file.write_text(file.read_text(), "utf-16", newline="\r\n")
    assert read_study(file) == clean


def test_images_need_a_scaling_before_any_job_runs(tmp_path, monkeypatch):
    monkeypatch.chdir((project := tiny_project(tmp_path, with_model=False)).folder)
    del project.study["models"]["tiny"]["pixels"]
    with pytest.raises(StudyError, match="say how this model wants its pixels scaled"):
        Plan(project.save(), {}).early_jobs()


@pytest.mark.parametrize(
    "text",
    [
        f"{STUDY}min_alignment: 0.05",
        STUDY.replace("a1_in1k}", "a1_in1k, min_alignment: {stack2_block1_out: 0.01}}"),
        STUDY.replace("photos/zebra", "{path: photos/zebra, min_alignment: 0.05}"),
    ],
)
def test_a_study_with_a_minimum_alignment_is_told_what_to_do(read, text):
    with pytest.raises(StudyError, match=r"min_alignment is no longer supported.* Remove it"):
        read(text)
