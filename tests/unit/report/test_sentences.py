import math
from xml.etree import ElementTree

import pytest

from robust_tcav.audit.junit import as_junit
from robust_tcav.audit.release import Check, Release
from robust_tcav.reliance.sentences import effect_text, finding_sentence, fold


@pytest.mark.parametrize(
    ("log_odds", "text"),
    [(10.496, "36,000-fold"), (-2.303, "10-fold"), (0.693, "2.0-fold"), (900, "more than a million-fold")],
)
def test_odds_have_two_digits(log_odds, text):
    assert fold(log_odds) == text


@pytest.mark.parametrize(
    ("reliance", "right_after", "ending"),
    [
        (10.496, 40, "cuts the odds 36,000-fold, and 9 of 50 images are no longer taken for zebra."),
        (0.693, 48, "cuts the odds 2.0-fold, and 1 of 50 images is no longer taken for zebra."),
        (0.693, 49, "cuts the odds 2.0-fold, though no fewer images are taken for zebra."),
        (-0.693, 50, "raises the odds 2.0-fold, and 1 more of 50 images is taken for zebra."),
        (12.34, math.nan, "lowers the prediction by 12.3."),
    ],
)
def test_a_finding_is_one_sentence(reliance, right_after, ending):
    row = {"class": "zebra", "concept": "{striped}", "photos": 50, "right_before": 49, "right_after": right_after}
    row |= {"reliance": reliance, "finding": "relies" if reliance > 0 else "counts against"}
    claim = "zebra relies on {striped}" if reliance > 0 else "{striped} counts against zebra"
    assert finding_sentence(row) == f"{claim}: erasing it {ending}"


@pytest.mark.parametrize(
    ("test", "images", "start"),
    [
        ("stamp", "class", "pasting it on images of sea raises the odds 10-fold, and 9 more"),
        ("stamp", "other", "pasting it on other images raises the odds 10-fold, and 9 more"),
        ("pair", None, "in its pairs, it raises the odds 10-fold, and 9 more"),
        ("add", None, "adding it raises the odds 10-fold, and 9 more"),
        ("cover", "class", "covering it cuts the odds 10-fold, and 9 of 50 images are no longer"),
    ],
)
def test_a_sentence_tells_the_edit_that_was_made(test, images, start):
    row = {"class": "sea", "reliance": 2.303, "photos": 50, "right_before": 49, "right_after": 40}
    assert effect_text(row | {"test": test, "images": images}).startswith(start)


def release(**results):
    return Release([Check("<net>\x01", kind, "should & must", each, "So.", kind) for kind, each in results.items()])


@pytest.mark.parametrize(
    ("results", "result"),
    [
        ({"rejected": "PASS", "expected": "FAIL"}, "PASS"),
        ({"rejected": "INCONCLUSIVE", "accuracy": "PASS"}, "INCONCLUSIVE"),
        ({"rejected": "INCONCLUSIVE", "accuracy": "FAIL"}, "FAIL"),
        ({"expected": "PASS"}, None),
    ],
)
def test_the_worst_deciding_check_is_the_result(results, result):
    assert (release(**results).result, release(**results).passed) == (result, result == "PASS")


def test_junit_fails_what_the_release_check_fails_and_keeps_names_as_text():
    text = as_junit("study", release(rejected="INCONCLUSIVE", expected="FAIL", accuracy="PASS"))
    [suite] = ElementTree.fromstring(text)
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite] == ["failure", "skipped", "system-out"]
    assert (suite[0].get("classname"), suite[0].get("name")) == ("study.<net>\ufffd", "should & must")
