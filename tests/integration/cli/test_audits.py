"""The manual's two recipes, as they are printed there, on networks whose use of each concept is known."""

import re
import shlex
import shutil

import pandas as pd
import pytest
import yaml

from projects import REPOSITORY, Project, command
from records import save_network, write_records
from robust_tcav.study.reading import read_study
from robust_tcav.study.set_files import builder_for


def recipe(heading, folder):
    """Its study, and what each of its commands gave."""
    manual = (REPOSITORY / "docs" / "audits.md").read_text(encoding="utf-8")
    study, commands = re.findall(r"```\w+\n(.*?)```", manual.partition(f"## {heading}\n")[2], re.DOTALL)[:2]
    project = Project(folder, yaml.safe_load(study))
    (folder / f"{project.study['name']}.yaml").write_text(study, encoding="utf-8")
    return project, [command(folder, *shlex.split(line)[1:]) for line in commands.splitlines()]


def judgements(project):
    return project.table("expectations").set_index("concept")["judgement"].to_dict()


def words(text):
    return " ".join(text.split())


def test_the_bias_recipe_finds_the_one_attribute_that_is_used(tmp_path):
    marks = write_records(tmp_path / "faces", 3000).drop(columns="patient") * 2 - 1
    marks.columns = ["Mouth_Slightly_Open", "Male", "Young", "Smiling"]
    marks.rename("{:05}.jpg".format).to_csv(tmp_path / "attributes.csv", index_label="image_id")
    save_network(tmp_path / "smiles.keras", on_cue=-0.35)
    project, (checked, _) = recipe("A bias audit", tmp_path)
    assert "concepts.male: 100 images in attributes.csv" in checked.output
    assert judgements(project) == {"open mouth": "agrees", "male": "disagrees", "young": "agrees"}
    assert (project.finding("smiling", "male"), project.answers["warnings"]) == ("counts against", [])

    rows = marks.loc[project.table("photos")["file"].str[:5].astype(int)].set_axis(project.table("photos").index)
    control = project.table("summary").set_index("concept")["control"].to_dict()["male"]
    own, negatives = (rows[project.table("photos")["set"] == name] for name in ("male", control))
    assert (set(own["Male"]), set(negatives["Male"])) == ({1}, {-1})
    mixes = [each.value_counts(["Smiling", "Young"], normalize=True).to_dict() for each in (own, negatives)]
    assert mixes[1] == pytest.approx(mixes[0], abs=0.01)


def save_workbook(records, path):
    with pd.ExcelWriter(path) as workbook:
        records.to_excel(workbook, startrow=2, index=False)
        workbook.sheets["Sheet1"]["A1"] = "Dermoscopy, 2024"


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    marks = write_records(folder / "photos", 1500, photos_each=2)
    records = pd.DataFrame(
        {
            "Image": marks.index,  # without the zeros of the files' names
            "Patient": marks["patient"].map("PATIENT-{}".format),
            "Diagnosis": marks["in_class"].map({True: "Melanoma ", False: "naevus"}),
            "Pigment network": marks["sign"].map({True: "atypical", False: "typical"}),
            "Ruler": marks["cue"],
            "Clinic": marks["patient"] % 2,
        }
    )
    save_workbook(records, folder / "records.xlsx")
    save_network(folder / "released.keras", on_cue=0.35)
    save_network(folder / "candidate.keras", on_cue=0)
    project, outcomes = recipe("A medical audit", folder)
    return project, outcomes, records


@pytest.fixture
def candidate(clinic, tmp_path):
    """A copy to edit, in which the model that ignores rulers is the study's own."""
    project = Project(shutil.copytree(clinic[0].folder, tmp_path / "copy"), yaml.safe_load(yaml.dump(clinic[0].study)))
    project.study["models"]["classifier"]["source"] = "candidate.keras"
    return project


def test_the_medical_recipe_flags_the_released_model_and_passes_its_successor(clinic):
    project, (*_, compared), _ = clinic
    assert judgements(project) == {"atypical network": "agrees", "ruler": "disagrees"}
    assert (project.release, project.named("candidate").release) == ("FAIL", "PASS")
    assert re.findall(r"“ruler” for “melanoma” at (\w+)\n", compared.output) == ["block3", "block2"]
    assert "uncertainty in 1 of 2 questions.\n  classifier: “ruler” for “melanoma”, most at" in compared.output
    assert "“ruler” for “melanoma”: from above to below" in compared.output
    assert "Warning" not in compared.output


def test_a_report_has_no_change_against_itself(clinic):
    said = command(clinic[0].folder, "compare", "melanoma", "reports/melanoma/index.html", "--table", "t.csv").output
    assert said.split("\n\n") == [
        "Reliance changed by more than its uncertainty in 0 of 2 questions.",
        "By TCAV's alignment, 0 of 4 answers changed by more than their uncertainty.\n",
    ]
    assert list(pd.read_csv(clinic[0].folder / "t.csv")["change"]) == [0] * 4


def test_the_release_check_fails_on_a_rejected_concept(clinic):
    outcome = command(clinic[0].folder, "run", "melanoma.yaml", "--fail-on-rejected", check=False)
    assert (outcome.code, clinic[0].release) == (3, "FAIL")


def test_no_evidence_does_not_pass_the_release_check(candidate):
    candidate.study["reliance"] = {"photos": 5}
    outcome = candidate.command_line(candidate.target("tables/summary.csv"), "--fail-on-rejected", check=False)
    assert (outcome.code, judgements(candidate)["ruler"]) == (3, "inconclusive")


def test_a_dry_run_cannot_pass_on_an_earlier_models_table(candidate):
    candidate.snakemake(candidate.target("tables/expectations.csv"))
    assert judgements(candidate)["ruler"] == "agrees"
    (candidate.folder / "dry").mkdir()
    (candidate.folder / "dry/config.yaml").write_text("dry-run: true\n")
    options = ["--model", "classifier=released.keras", "--fail-on-rejected", "--profile", "dry"]
    outcome = candidate.command_line(*options, check=False)
    assert (outcome.code, "needs a whole run" in outcome.output) == (1, True), outcome.output


def test_compare_warns_where_the_question_changed(candidate):
    candidate.study["min_reliance"] = 1
    candidate.study["models"]["classifier"]["gradient"] = "logit"
    candidate.snakemake(*(candidate.target(f"tables/{name}.csv") for name in ("expectations", "ranking")))
    said = command(candidate.folder, "compare", "candidate", "melanoma").output
    assert "Warning: min_reliance went from the default to 1" in said
    assert "Warning: gradient went from probability to logit" in said


@pytest.mark.parametrize("match", [None, ["clinic"]])
def test_the_classs_column_is_matched_without_being_named(candidate, match):
    candidate.study["negatives"] |= {"match": match, "sets": 4}
    sources = builder_for(read_study(candidate.save()), "classifier", None).sources()
    assert sources.select(candidate.folder / "cache").matched["ruler"] == ["diagnosis", *(match or [])]


def test_with_matching_turned_off_a_cue_that_is_ignored_looks_used_and_gets_a_warning(candidate):
    candidate.study["negatives"]["match"] = []
    said = words(candidate.command_line().output)
    assert "“ruler” raises “melanoma”" in (candidate.report / "answers.txt").read_text(encoding="utf-8")
    assert "Warning: “ruler” is not matched" in said
    assert "The comparison is not matched on the class" in (candidate.report / "index.html").read_text(encoding="utf-8")


def test_patients_are_kept_apart_and_the_counts_are_given(clinic, candidate):
    del candidate.study["report"]
    candidate.make_tables()
    photos, records = candidate.table("photos"), clinic[2]
    photos["patient"] = records["Patient"][photos["file"].str[:5].astype(int)].to_numpy()
    control = candidate.table("summary").set_index("concept")["control"].to_dict()["ruler"]
    own, negatives, of_class = (photos[photos["set"] == name] for name in ("ruler", control, "melanoma"))
    for_concept, for_negatives = (of_class["patient"].isin(each["patient"]) for each in (own, negatives))
    assert for_concept.any() and for_negatives.any() and not own["patient"].isin(negatives["patient"]).any()

    scored = candidate.table("sensitivities").query("concept == 'ruler'")["sha256"]
    assert set(scored) == set(of_class.loc[~for_concept & ~for_negatives, "sha256"])
    row = candidate.table("comparisons").set_index("concept").loc["ruler"]
    assert (row["left_out_for_concept"], row["left_out_for_negatives"]) == (for_concept.sum(), for_negatives.sum())
    assert (row["left_out_of_negatives"], row["concept_groups"]) == (records["Ruler"].sum(), own["patient"].nunique())


def test_a_table_reruns_only_what_its_edit_changes(clinic, candidate):
    target = candidate.target("tables/expectations.csv")
    candidate.snakemake(target)
    save_workbook(clinic[2][::-1].assign(Note="checked"), candidate.folder / "records.xlsx")
    assert not candidate.snakemake(target).jobs

    candidate.study["classes"]["melanoma"] |= {"expects": ["ruler"], "rejects": ["atypical network"]}
    jobs = candidate.snakemake(target).jobs
    assert (jobs["erase_concepts"], jobs["fit_cavs"], jobs["fit_detectors"]) == (1, 0, 0)  # a rejected one is added
    assert set(judgements(candidate).values()) == {"disagrees"}

    save_workbook(clinic[2].assign(Ruler=clinic[2]["Pigment network"] == "atypical"), candidate.folder / "records.xlsx")
    assert candidate.snakemake(target).jobs["fit_cavs"] == 2  # the ruler's and its controls
    assert judgements(candidate)["ruler"] == "agrees"


def test_clean_keeps_a_tested_file_for_as_long_as_its_report(clinic, tmp_path):
    folder = clinic[0].folder
    assert "ould free 0 bytes" in command(folder, "clean", "--dry-run").output
    (folder / "reports/candidate").rename(tmp_path / "aside")
    assert "ould free 0 bytes" not in command(folder, "clean", "--dry-run").output
    (tmp_path / "aside").rename(folder / "reports/candidate")


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("run melanoma.yaml --model clasifier=candidate.keras", "no model 'clasifier'. Did you mean 'classifier'?"),
        ("run melanoma.yaml --model candidate.keras", "--model takes NAME=PATH"),
        ("run melanoma.yaml --model classifier=gone.keras", "there is no file at"),
        ("run melanoma.yaml --fail-on-rejected --dry-run", "needs a whole run"),
        (f"run {REPOSITORY / 'config.yaml'} --fail-on-rejected", "has nothing to check"),
        ("run melanoma.yaml reports/melanoma/figures/sort.png", "shows images, which the study withholds"),
        ("compare reports/melanoma reports/candidat", "Did you mean 'reports/candidate'?"),
    ],
)
def test_a_mistaken_command_is_an_error_not_a_verdict(clinic, options, told):
    outcome = command(clinic[0].folder, *options.split(), check=False)
    assert (outcome.code, told in outcome.output) == (1, True), outcome.output


def test_no_patient_or_file_is_named_in_the_shared_report(clinic):
    files = [file for file in clinic[0].report.rglob("*") if file.suffix not in ("", ".png")]
    assert len(files) > 10
    assert [file.name for file in files if re.search(rb"PATIENT-\d|\.jpg|image/webp", file.read_bytes())] == []
