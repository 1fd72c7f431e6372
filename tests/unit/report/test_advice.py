from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from robust_tcav.report.advice import find_advice

KEYS = {"model": "net", "class": "zebra", "concept": "striped", "layer": "mid", "method": "mean", "negative_size": 50}
STEADY = [[0.8, 0.82], [0.81, 0.79]]


def advice_for(grid=STEADY, left_out=(), summary=({},), **tables):
    """A study with nothing wrong but what is given."""
    scores = pd.DataFrame(
        KEYS | {"negative_set": index, "seed": seed, "score": score} for (index, seed), score in np.ndenumerate(grid)
    )
    row = KEYS | {
        "score_mean": scores["score"].mean(),
        "score_sd": scores["score"].std(),
        "accuracy": 0.9,
        "verdict": "raises",
    }
    frames = {"scores": scores, "summary": pd.DataFrame(row | change for change in summary)}
    tables.setdefault("similarity", [{"other": "dotted", "cosine": 0.79, "shared_photos": 0}])
    frames |= {name: pd.DataFrame(KEYS | row for row in rows) for name, rows in tables.items()}
    record = SimpleNamespace(models={"net": SimpleNamespace(photos=SimpleNamespace(left_out={"striped": left_out}))})
    return [f"{each.title}. {each.text}" for each in find_advice(record, frames)]


def test_a_sound_study_gets_no_advice():
    assert advice_for() == []


@pytest.mark.parametrize(
    ("study", "parts"),
    [
        ({"grid": [[0.2, 0.2], [0.8, 0.8]]}, ["the negative set is the cause", "(0.50 ± 0.35, 100% of its variance)"]),
        ({"grid": [[0.2, 0.8], [0.2, 0.8]]}, ["the seed is the cause", "add concept images"]),
        ({"grid": [[0.2, 0.8], [0.8, 0.2]]}, ["neither the seed nor the negative set"]),
        ({"grid": [[0.2], [0.8]]}, ["The score is unstable. ", "at least two seeds"]),
        ({"summary": [{}, {"method": "sgd", "score_sd": 0.2}]}, ["1 score by sgd with 50 negatives has"]),
        ({"summary": [{"accuracy": 0.52}]}, ["no better than chance", "“striped” at mid of net (accuracy 0.52)"]),
        ({"summary": [{}, {"layer": "late", "verdict": "lowers"}]}, ["The layers disagree", "experiment all_layers"]),
        (
            {
                "summary": [{}, {"layer": "late", "verdict": "lowers"}],
                "all_layers": [{"verdict": "raises", "score_mean": 0.7}],
            },
            ["All layers together give: “striped” for “zebra” in net (raises, 0.70)"],
        ),
        (
            {"similarity": [{"other": "banded", "cosine": 0.9, "shared_photos": 3}]},
            ["point the same way", "“striped” and “banded” (cosine 0.90 at mid of net; they share 3 images)"],
        ),
        ({"left_out": ["a.jpg", "b.jpg"]}, ["both concept and negative", "a.jpg and b.jpg"]),
        (
            {"leave_one_out": [{"role": "negative", "file": "a.jpg", "original_score": 0.8, "score": 0.6}]},
            ["from 0.80 to 0.60 without the negative image a.jpg"],
        ),
        (
            {"remove_summary": [{"n": 20, "score_error": 0.01}, {"n": 10, "score_error": 0.1}]},
            ["would steady", "4.0 times"],
        ),
        ({"remove_summary": [{"n": 10, "score_error": 0.03}]}, ["More images would change little"]),
        ({"add_noise_summary": [{"n": 10, "score_change": 0.15}]}, ["by about 0.15 with 10 random images"]),
        ({"threshold": [{"is_control": False, "score": 0.9, "noise_score": 1}]}, ["(0.90, and 1.00 on noise)"]),
    ],
)
def test_each_weak_point_gets_its_advice_with_its_numbers(study, parts):
    [advice] = advice_for(**study)
    assert [part for part in parts if part not in advice] == []
