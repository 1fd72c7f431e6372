from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from drawing import clipped_or_overlapping, drawn, labels_of
from robust_tcav.report import inlining
from robust_tcav.report.notes import _misclassified
from robust_tcav.tcav.sentences import alignment_text, find_answers
from robust_tcav.tcav.significance import with_verdicts

KEYS = {"model": "m", "class": "zebra", "concept": "striped", "method": "mean", "negative_size": 50}


@pytest.mark.parametrize(
    ("verdicts", "sentence"),
    [
        (["raises"] * 3, "“striped” raises “zebra” at a, b and c."),
        (["no evidence", "lowers", "lowers"], "“striped” lowers “zebra” at b and c, with no evidence at a."),
        (["no evidence"] * 3, "There is no evidence that “striped” raises or lowers “zebra” at a, b and c."),
        (
            ["lowers", "no evidence", "raises"],
            "The layers disagree: “striped” raises “zebra” at c but lowers it at a, with no evidence at b.",
        ),
    ],
)
def test_a_headline_names_the_layers_on_each_side(verdicts, sentence):
    rows = [KEYS | {"layer": layer, "verdict": verdict} for layer, verdict in zip("abc", verdicts, strict=True)]
    smaller = [row | {"negative_size": 10, "verdict": "lowers"} for row in rows]
    [answer] = find_answers(pd.DataFrame(smaller + rows))
    assert answer.sentence == sentence


def test_a_method_whose_alignment_opposes_the_verdict_is_flagged():
    rows = [
        KEYS | {"layer": layer, "method": method, "alignment": alignment, "p_value": p_value, "t_statistic": 4}
        for layer, p_value in (("a", 0.001), ("b", 0.6))
        for method, alignment in (("mean", 0.1), ("sgd", -0.1))
    ]
    summary = with_verdicts(pd.DataFrame(rows))
    assert list(summary["p_adjusted"]) == [0.002, 0.002, 0.6, 0.6]
    assert list(summary["method_disagrees"]) == [False, True, False, False]


def test_a_small_alignment_keeps_its_digits():
    row = {"alignment": 0.00021, "alignment_low": -0.00012, "alignment_high": 0.00054}
    assert alignment_text(row) == "+0.00021 (−0.00012 to +0.00054)"


def crowded_tables():
    concepts = [f"WIDE MAMMOTH $x^{{ of a very long name that goes on and on and on, number {n}" for n in range(20)]
    layers = [f"backbone/encoder/transformer_encoder_block_{n}/output_normalisation" for n in range(5)]
    summary = pd.DataFrame(
        KEYS | {"concept": concept, "layer": layer, "method": method, "verdict": "raises", "control": "random"}
        for concept, layer, method in product(concepts, layers, ["mean", "sgd"])
    )
    rng = np.random.default_rng(0)
    for column in ("score_mean", "alignment", "accuracy", "control_score_mean", "control_accuracy"):
        summary[column] = rng.random(len(summary))
    summary = summary.assign(alignment_low=0, alignment_high=1)
    scores = summary[[*KEYS, "layer", "alignment", "accuracy"]].assign(score=0.4, negative_set=0, seed=0)
    sensitivities = scores.assign(sensitivity=rng.normal(size=len(scores)) * 10 ** rng.uniform(-9, -2, len(scores)))
    controls = scores.assign(concept="random")
    return {"summary": summary, "scores": scores, "controls": controls, "sensitivities": sensitivities}


@pytest.mark.parametrize("name", ["scores", "alignment", "accuracy", "sensitivities"])
def test_no_label_is_clipped_or_overlaps_with_twenty_long_names(name):
    figure = drawn(name, crowded_tables().get)
    assert len(labels_of(figure)) > 50
    assert clipped_or_overlapping(figure) == []


def test_large_figures_lose_their_bottom_to_keep_the_report_small(tmp_path, monkeypatch):
    monkeypatch.setattr(inlining, "FIGURE_BYTES", 200_000)
    heights, rng = {"scores": 40, "alignment": 3000, "sort": 3000}, np.random.default_rng(0)
    for name, height in heights.items():
        Image.fromarray(rng.integers(0, 256, (height, 300), np.uint8)).save(tmp_path / f"{name}.png")
    figures = inlining.inline_figures({name: tmp_path / f"{name}.png" for name in heights})
    assert 150_000 < sum(len(figure.source) for figure in figures.values()) <= 200_000
    assert [figure.share == 1 for figure in figures.values()] == [True, False, False]


def test_many_misclassified_classes_of_one_model_are_one_warning():
    wrong = {"label": 0, "photos": 10, "correct": 1, "mistaken_for": "x"}
    rows = [
        wrong | {"model": model, "class": name}
        for model, names in {"bad": "abc", "fair": "a"}.items()
        for name in names
    ]
    assert [note.text.partition(".")[0] for note in _misclassified(pd.DataFrame(rows))] == [
        "bad gets most images of 3 classes wrong: “a”, “b” and “c”",
        "fair gets only 1 of the 10 images of “a” right (label 0), and most often answers “x”",
    ]
    assert not list(_misclassified(pd.DataFrame(rows).assign(correct=9)))
