import numpy as np
import pandas as pd

from robust_tcav.discovery.search.sentences import search_lines
from robust_tcav.discovery.sentences import component_lines
from robust_tcav.reliance.cards import may_rely


def components(**columns):
    keys = {"class": "sea", "layer": "conv", "finding": "relies", "reliance": np.log(5), "share": 0.3, "recurs": True}
    keys |= {
        "right_before": 9,
        "right_after": 9,
        "nearest_concept": None,
        "name": "unnamed",
        "sign": None,
        "negatives_share": 0.02,
        "min_reliance": 2,
        "obstacle": None,
    }
    return pd.DataFrame({"component": range(1, 7), "rank": range(1, 7)} | keys | columns)


def shares(showing, **columns):
    keys = {"concept": "logo", "subset": list("abcdef"[: len(showing)]), "photos": 1000, "showing": showing}
    keys |= {"share": np.array(showing) / 1000, "decides": True, "detected": True, "hit_rate": 1, "false_alarm_rate": 0}
    return pd.DataFrame(keys | columns)


def test_the_largest_components_are_told_and_any_that_looks_like_an_artefact():
    table = components(sign=[None] * 5 + ["at the top"], recurs=[False] + [True] * 5, nearest_concept="logo")
    first, _, _, last, rest = component_lines(table)
    claim = "(like logo), in 30% of its images and 2% of the others: erasing it cuts the odds 5.0-fold."
    assert first == f"sea relies on component 1 {claim} It does not recur when the images are resampled."
    assert last == f"sea relies on component 6 {claim} It lies at the top, as an artefact would."
    assert rest == "sea also relies on components 4 and 5."


def test_a_class_without_a_finding_gets_one_line():
    [line] = component_lines(components(finding="inconclusive", min_reliance=2))
    assert line == "sea is not shown to rely on any one of its 6 components."
    *_, line = component_lines(components(finding=["relies", "inconclusive", *["does not rely"] * 4], min_reliance=1))
    assert "may rely on component 2" in line


def test_a_component_that_was_not_detected_is_not_said_to_be_likely():
    table = components(finding="inconclusive", min_reliance=1, obstacle=["wide interval", *["not detected"] * 5])
    assert list(may_rely(table)["component"]) == [1]
    assert "may rely on component 1." in list(component_lines(table))[-1]


def test_a_search_leads_with_the_largest_shares_and_never_rounds_a_few_photos_away():
    [line] = search_lines(shares([1, 999, 950, 20, 0, 1]))
    assert line.startswith("logo is in over 99% of b, 95% of c, 2% of d, under 1% of a, under 1% of the other 2.")
    assert next(search_lines(shares([500]))).startswith("logo is in 50% of the 1,000 images.")
    assert "inconclusive" in next(search_lines(shares([500], detected=False)))
