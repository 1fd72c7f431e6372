"""Reliance, stamps and pairs through the real workflow and `score`, against answers worked out in NumPy."""

import re
import shutil
from contextlib import chdir
from copy import deepcopy
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image
from scipy.special import logit

import robust_tcav
from cards import cards_in, has_green, headlines_in
from marks import PHOTOS, SEA, colours, mark_network, mark_project, marked, noise, sea_log_odds
from plain_reliance import plain_detector, plainly_erased
from projects import REPOSITORY, Project, command

KEYS = {"pixels": (0, 1), "labels": ["sky", "sea"], "layers": "colours", "sets": 3, "sizes": 20, "seeds": 2}
BARS = {"tall": (4, 16), "wide": (16, 4)}
LOGO = {"logo": {"stamp": Image.new("RGBA", (40, 40), "lime"), "size": 0.25, "count": 30}}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = mark_project(tmp_path_factory.mktemp("marks"))
    return project, project.command_line("--fail-on-rejected", "--junit", "out/check.xml", check=False)


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished[0].folder, tmp_path / "copy"), deepcopy(finished[0].study))


def scored(model, concepts=LOGO, **keys):
    return robust_tcav.score(model, {"sea": PHOTOS["sea"]}, concepts, PHOTOS["random"], **KEYS | keys)


@pytest.mark.parametrize(("concept", "twins"), [("folder", None), ("pairs", colours(PHOTOS["plain"]))])
def test_reliance_equals_its_plain_definition(finished, concept, twins):
    seas, shown, negatives = (colours(PHOTOS[name]) for name in ("sea", "marked", "random"))
    erased = plainly_erased(seas, shown, negatives, plain_detector(shown, negatives, twins), True)
    before, after = (sea_log_odds(each, 32) for each in (seas, erased))
    row = finished[0].table("reliance").set_index(["class", "concept"]).loc["sea", concept]
    assert row["reliance"] == pytest.approx(np.mean(before - after), rel=0.01)  # ranks are interpolated
    assert row["reliance_low"] < row["reliance"] < row["reliance_high"]
    assert row[["photos", "right_before", "right_after"]].tolist() == [30, sum(before > 0), sum(after > 0)]


def test_each_form_of_the_concept_finds_what_the_mark_does_in_the_pixels(finished):
    truth = np.mean(sea_log_odds(colours(PHOTOS["sea"]), 32) - sea_log_odds(colours(noise(30, 0, SEA)), 32))
    ranking = finished[0].table("ranking").set_index("class")
    assert list(ranking.loc["sea", "reliance"]) == pytest.approx([truth] * 3, rel=0.1)
    assert list(ranking["finding"]) == ["relies"] * 3 + ["does not rely"]  # the skies have no mark to erase
    evidence = ranking.loc["sea"].set_index("concept")["evidence"].to_dict()
    assert evidence == {"logo": "pixels", "pairs": "pixels", "folder": "layer"}


def test_the_stamp_table_is_about_the_other_classes(finished):
    others = PHOTOS["sky"]
    before, after = (sea_log_odds(colours(each), 32) for each in (others, marked(others)))
    [row] = finished[0].table("stamp").to_dict("records")
    assert [row["photos"], row["taken_before"], row["taken_after"]] == [30, sum(before > 0), sum(after > 0)]
    assert row["log_odds_change"] == pytest.approx(np.mean(after - before), rel=0.02)


def test_the_terminal_the_json_and_junit_give_one_answer(finished):
    project, outcome = finished
    answers = project.answers
    assert outcome.code == 3
    assert answers["text"] in outcome.output
    [failed] = [check for check in answers["release_check"]["checks"] if check["result"] == "FAIL"]
    assert failed["kind"] == "rejected" and failed["demand"] in answers["text"]
    assert (answers["format_version"], answers["release_check"]["result"]) == (1, "FAIL")
    assert ["gradient points the same way" in text for text in answers["warnings"]] == [True]  # and pairs are matched
    assert [row["concept"] for row in answers["ranking"]] == list(project.table("ranking")["concept"])
    [suite] = ElementTree.parse(project.folder / "out/check.xml").getroot()
    assert [case.get("name") for case in suite.findall("*[failure]")] == [failed["demand"]]


def test_a_card_shows_one_image_with_and_without_the_cue_and_both_answers(finished):
    cards = {card.name: card for card in cards_in(finished[0]) if card.title.startswith("sea")}
    assert next(iter(cards)) == "logo" and [card.line is None for card in cards.values()] == [True, False, False]
    for name in ("logo", "pairs"):
        assert [has_green(side) for side in cards[name].sides] == [True, False]
        assert [answer.split()[0] for answer in cards[name].answers] == ["sea", "sky"]
    with_logo, without = (int(re.search(r"(\d+)%", answer)[1]) / 100 for answer in cards["logo"].answers)
    assert logit(with_logo) - logit(without) == pytest.approx(4, abs=0.4)  # as the network was set by hand
    assert len(cards["folder"].crops) == 6 and all(map(has_green, cards["folder"].crops))


def test_the_report_opens_with_the_verdict_and_a_line_that_starts_a_repair(finished):
    [(result, line)] = headlines_in(finished[0])
    assert (result, yaml.safe_load(line)["repair"]["concepts"]) == ("FAIL", ["logo"])


def test_the_twin_passes_and_compare_shows_the_change(project):
    project.command_line("--model", "net=twin.keras", "--name", "twin", "--fail-on-rejected")
    assert project.named("twin").release == "PASS"
    assert headlines_in(project.named("twin")) == [("PASS", "robust-tcav run study.yaml --fail-on-rejected")]
    command(project.folder, "compare", "marks", "twin", "--table", "changes.csv")
    row = pd.read_csv(project.folder / "changes.csv").set_index("concept").loc["logo"]
    assert row[["old_finding", "new_finding", "reliance_status"]].tolist() == ["relies", "does not rely", "changed"]
    assert row["reliance_change_low"] < row["new_reliance"] - row["old_reliance"] < row["reliance_change_high"] < -3

    for name in ("reliance", "ranking"):
        (project.report / f"tables/{name}.csv").unlink()
    assert "Only one of the reports has reliance" in command(project.folder, "compare", "marks", "twin").output


def test_only_what_an_edit_touches_is_erased_again(project):
    target = project.target("tables/ranking.csv")
    project.snakemake(target)
    assert not project.snakemake(target).jobs

    project.study["min_reliance"] = 6
    outcome = project.snakemake(target)
    assert (outcome.loaded_a_network, set(project.table("ranking")["finding"])) == (False, {"does not rely"})

    project.study["concepts"]["logo"]["size"] = 0.5
    jobs = project.snakemake(target).jobs
    assert [jobs[rule] for rule in ("describe_negatives", "fit_detectors")] == [0, 1]
    log = max((project.folder / "data/logs/erase_concepts").iterdir(), key=lambda file: file.stat().st_mtime)
    assert "3 of 9 parts were missing" in log.read_text()


def test_with_one_class_each_concept_has_the_gap_to_its_own_negatives(project):
    project.study["classes"] = {"sea": "sea"}
    project.study["concepts"] = {"first": {"path": "marked", "negatives": ["sky"]}, "second": "marked"}
    project.study["negatives"] = ["plain"]
    project.snakemake(project.target("tables/gaps.csv"))
    gaps = project.table("gaps").set_index("concept")["gap"]
    for concept, negatives in {"first": "sky", "second": "plain"}.items():
        log_odds = [sea_log_odds(colours(PHOTOS[name]), 32) for name in ("sea", negatives)]
        assert gaps[concept] == pytest.approx(2 * np.std(log_odds), rel=0.01)


def test_reliance_can_be_turned_off(project):
    project.study["reliance"] = False
    assert "judged by reliance, which is turned off" in project.command_line(check=False).output
    del project.study["classes"]["sea"]["rejects"]
    project.command_line()
    assert [row["concept"] for row in project.answers["stamps"]] == ["logo"]
    assert not {"reliance.csv", "ranking.csv"} & project.tables_as_bytes().keys()


def test_score_gives_the_studys_tables(finished):
    folder, study = finished[0].folder, finished[0].study
    concepts = {
        "logo": study["concepts"]["logo"] | {"stamp": folder / "logo.png"},
        "pairs": {"with": folder / "marked", "without": folder / "plain"},
        "folder": folder / "marked",
    }
    classes = {name: folder / name for name in ("sea", "sky")}
    results = robust_tcav.score(mark_network(32), classes, concepts, folder / "random", rejects={"sea": "logo"}, **KEYS)
    for name in ("reliance", "stamp", "expectations"):
        tables = (each.query("`class` == 'sea'") for each in (results.tables[name], finished[0].table(name)))
        numbers = (each.select_dtypes("number").dropna(axis=1).astype(float) for each in tables)
        pd.testing.assert_frame_equal(*numbers, atol=1e-4)
    assert results.passed is False


def test_results_show_themselves_in_a_notebook(project):
    results = robust_tcav.run(project.save(), folder=project.folder, quiet=True)
    assert list(results.ranking["concept"]) == list(project.table("ranking")["concept"])
    assert cards_in(results) == cards_in(project) != []
    labels = " ".join(label.get_text() for axes in results.plot().axes for label in axes.get_yticklabels())
    assert all(concept in labels for concept in project.study["concepts"])

    page = scored(mark_network(32), {"<b>": LOGO["logo"]})._repr_html_()
    assert ("&lt;b&gt;" in page, "<b>" in page) == (True, False)


def test_erasing_stops_early_only_where_the_effect_is_tiny_and_nothing_rests_on_it():
    seas = marked(noise(100, 4, SEA))

    def erased(on_mark, **keys):
        concepts = {"mark": PHOTOS["marked"]}
        results = robust_tcav.score(mark_network(on_mark), {"sea": seas}, concepts, PHOTOS["random"], **KEYS | keys)
        return results.tables["reliance"].loc[0, "photos"], results.ranking.loc[0, "finding"]

    assert erased(0) == (25, "does not rely")
    assert erased(32) == (100, "relies")
    assert erased(0, min_reliance=0.5) == (100, "does not rely")
    assert erased(0, rejects="mark")[0] == 100


def test_erasing_does_not_stop_before_a_cue_that_lies_only_in_later_images():
    seas = noise(100, 4, SEA)
    stopped = []
    for few in np.arange(12).reshape(6, 2):  # the first quarter misses both of them more often than not
        images = seas.copy()
        images[few] = marked(seas[few])
        results = robust_tcav.score(
            mark_network(32), {"sea": images}, {"mark": PHOTOS["marked"]}, PHOTOS["random"], **KEYS
        )
        stopped.append(results.tables["reliance"].loc[0, "photos"] < 100)
    assert stopped == [False] * 6


def test_a_flat_layer_has_reliance_too():
    row = scored(mark_network(32), {"mark": PHOTOS["marked"]}, layers="pooled").ranking.iloc[0]
    assert (row["finding"], row["reliance"]) == ("relies", pytest.approx(4, rel=0.2))


def test_a_model_that_gives_one_answer_or_gets_the_class_wrong_does_not_pass():
    assert scored(mark_network(0), rejects="logo").passed
    constant = mark_network(0, 0)
    constant.layers[-1].bias.assign([-1.0, 1.0])
    results = scored(constant, rejects="logo")
    assert (results.passed, "It answers “sea” to every image" in repr(results)) == (False, True)

    results = scored(mark_network(0, -20), rejects="logo")
    assert (results.passed, "It gets 0 of the 30 images of “sea” right" in repr(results)) == (False, True)
    assert scored(mark_network(0, -20), rejects="logo", min_accuracy=0).passed


def with_outputs(activation, kernel, bias):
    import keras

    network = mark_network(0)
    model = keras.Model(network.inputs[0], keras.layers.Dense(len(bias), activation)(network.layers[1].output))
    model.layers[-1].set_weights([np.array(kernel).T, np.array(bias)])
    return model


def test_a_dead_output_does_not_pass_because_another_varies():
    model = with_outputs("sigmoid", [[0, -20, 0, 0], [0, 0, 0, 0]], [10, 5])
    results = scored(model, rejects="logo")
    assert (results.passed, "It answers “sea” to every image" in repr(results)) == (False, True)


def test_a_regression_needs_a_minimum_in_its_own_units():
    def result(**keys):  # the mark raises the number by 0.375, and the class holds all the photos
        model, photos = with_outputs(None, [[3, 0.1, 0, 0]], [0]), PHOTOS["random"]
        keys |= KEYS | {"labels": ["depth"], "head": "regression", "rejects": "logo"}
        return robust_tcav.score(model, {"depth": photos}, LOGO, photos, **keys)

    without = result()
    assert not without.passed
    assert "min_reliance" in repr(without)
    row = result(min_reliance=0.1).ranking.loc[0]
    assert (row["finding"], row["reliance"]) == ("relies", pytest.approx(0.375, abs=0.01))


def test_stamps_of_the_same_bytes_but_other_shapes_are_kept_apart():
    bars = {name: {"stamp": Image.new("RGBA", size, "lime"), "size": 0.25} for name, size in BARS.items()}
    changes = scored(mark_network(32), bars).tables["stamp"].set_index("concept")["log_odds_change"]
    assert changes.to_dict() == pytest.approx({"tall": 16, "wide": 1}, rel=0.1)


def test_a_check_that_fails_leaves_no_earlier_pass_behind(project):
    options = ["--fail-on-rejected", "--junit", "check.xml"]
    project.command_line("--model", "net=twin.keras", *options)
    assert project.command_line("--model", "net=gone.keras", *options, check=False).code == 1
    assert not (project.folder / "check.xml").exists()
    assert project.command_line(project.target("tables/ranking.csv"), *options[1:], check=False).code == 3  # --junit
    assert not (project.report / "answers.json").exists()


def test_an_unknown_keyword_lists_the_valid_ones():
    with pytest.raises(robust_tcav.StudyError, match=r"reject.*rejects.*min_reliance.*pixels"):
        scored(mark_network(0), reject="logo")


@pytest.mark.acceptance
def test_the_guide_to_shortcuts_works_as_printed(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    mark_project(photos, train=["sea", "sky"])
    for old, new in {
        "logo.png": "logo.png",
        "shortcut.keras": "released.keras",
        "twin.keras": "candidate.keras",
    }.items():
        (photos / old).rename(tmp_path / new)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (REPOSITORY / "docs/shortcuts.md").read_text("utf-8"), re.DOTALL)
    find, study, search, repair, job = (text for kind, text in blocks if kind == "yaml")
    (tmp_path / "find.yaml").write_text(find, encoding="utf-8")
    lines = [line for kind, text in blocks if kind == "sh" for line in text.splitlines()]
    lines.append(yaml.safe_load(job)["shortcuts"]["script"][-1])

    def run(line, added):
        (tmp_path / "sea.yaml").write_text(study + added, encoding="utf-8")
        return command(tmp_path, *line.split()[1:]).output

    steps = zip(lines, ["", search, repair, "", "", ""], strict=True)
    found, released, repaired, candidate, compared, in_ci = (run(*step) for step in steps)
    assert "from 0% to 100% in the worst group" in " ".join(repaired.split())
    assert "sea relies on component 1" in found and "logo is in 95% of sea, 5% of sky" in released
    assert "FAIL: classifier should not use “logo” for “sea”" in released
    assert "Release check passed" in candidate and "Release check passed" in in_ci
    assert "“logo” for “sea”: from above to below" in compared
    with chdir(tmp_path):
        exec(dict(blocks)["python"], notebook := {})
    assert notebook["results"].ranking.loc[0, "finding"] == "relies"
