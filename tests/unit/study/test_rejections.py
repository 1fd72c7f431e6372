"""A study's own `rejects`, and the lines that the report gives for it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from robust_tcav.core.messages import StudyError
from robust_tcav.report.yaml_lines import yaml_line
from robust_tcav.study.reading import read_study

STUDY = """\
models: {net: net.keras}
classes: photos
concepts: {logo: {stamp: logo.png}, wave: waves}
"""
OWN_KEYS = STUDY.replace("photos", "{sea: {path: photos/sea, rejects: logo, expects: wave}, sky: photos/sky}")


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rejections")
    for name in ("sea", "sky"):
        (folder / "photos" / name).mkdir(parents=True)
    return lambda line, study=STUDY: read_study(folder / "study.yaml", text=f"{study}{line}\n").question("net")


def rejected(question):
    return {name: target.rejects for name, target in question.classes.items()}


@pytest.mark.parametrize(
    ("line", "sea", "sky"),
    [
        ("rejects:", None, None),
        ("rejects: logo", ["logo"], ["logo"]),
        ("rejects: [logo, wave]", ["logo", "wave"], ["logo", "wave"]),
        ("rejects: {sky: logo}", None, ["logo"]),
        ("rejects: {sky: {logo: , rock: {words: a rock}}, sea: [rock]}", ["rock"], ["logo", "rock"]),
    ],
)
def test_each_form_rejects_for_its_classes(ask, line, sea, sky):
    assert rejected(ask(line)) == {"sea": sea, "sky": sky}


def test_it_asks_the_same_as_the_classes_own_keys(ask):
    in_place = OWN_KEYS.replace("rejects: logo", "rejects: [logo, rock]").replace(
        "waves", "waves, rock: {words: a rock}"
    )
    assert ask("rejects: {sea: {rock: {words: a rock}, logo: }}", OWN_KEYS) == ask("", in_place)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rejects: {see: logo}", "unknown class 'see'"),
        ("rejects: [lgo]", "rejects: unknown concept 'lgo'"),
        ("rejects: [wave]", "also expects 'wave'"),
        ("rejects: {sea: {logo: {words: a logo}}}", "another concept named 'logo'"),
        ("rejects: {sea: [{words: a rock}]}", "give concepts' names"),
        ("rejects: {sea: }", "give concepts' names"),
        ("rejects: {sea: {}}", "give concepts' names"),
        ("rejects: {sea: {rock: {wrods: a rock}}}", "wrods"),
    ],
)
def test_a_line_that_would_reject_nothing_or_the_wrong_thing_is_refused(ask, line, cause):
    with pytest.raises(StudyError, match=cause):
        ask(line, OWN_KEYS)


@given(st.text(min_size=1, max_size=12))
@example("a: b, {c} #d")
@example("no")
@example("007")
@example("x:\xa0y")
@example("two\nlines")
@settings(max_examples=40, derandomize=True, deadline=None)
def test_a_line_from_the_report_keeps_any_name(ask, name):
    line = yaml_line("rejects", {"sea": {name: {"words": "a rock"}}})
    assert "\n" not in line and rejected(ask(line))["sea"] == [name]
