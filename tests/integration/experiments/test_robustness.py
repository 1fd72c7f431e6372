"""Every experiment through the real workflow, checked against refits at full width."""

import hashlib
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.svm import SVC

from drawing import clipped_or_overlapping, drawn, labels_of, with_long_names
from projects import read_photos, write_photos
from robust_tcav.cavs.split import split
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.base import ScoreExperiment, Simulation
from robust_tcav.images.framing import Framing
from robust_tcav.images.noise import Noise, noise_pixels
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.study.experiments import KINDS
from rows import some
from tiny import BLUE, TinyNetwork, tiny_project

ROBUSTNESS = [name for name, kind in KINDS.items() if issubclass(kind, ScoreExperiment | Simulation)]
OWN_FIGURES = [name for name, figure in FIGURES.items() if figure.section in ROBUSTNESS]
RUN = ["class", "concept", "layer", "method", "negative_size", "negative_set", "seed"]
METHODS = ["mean", "svm", "median"]
PLANTED = ["<b>&stray 1.png", "more/=stray $2.png"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = tiny_project(tmp_path_factory.mktemp("experiments"))
    photos = project.folder / "photos"
    (photos / "red" / "more").mkdir()
    for file, name in zip(sorted(write_photos(photos / "strays", 2, 7, BLUE).iterdir()), PLANTED, strict=True):
        shutil.copyfile(file, photos / "red" / name)
    write_photos(photos / "plain", 20, 8)
    write_photos(photos / "random" / "more", 40, 9)
    project.study["classes"] = {"warm": "photos/warm"}
    project.study["concepts"] = {"red": "photos/red", "plain": "photos/plain"}
    project.study["cavs"] = {"methods": METHODS, "seeds": 2}
    project.study["experiments"] = {name: {} for name in ROBUSTNESS} | {
        "leave_one_out": {"negative_size": 20, "negative_set": 1, "seed": 1},
        "remove": {"n": [3, 14, 15], "trials": 6},
        "add_noise": {"n": [4, 20], "trials": 5},
        "threshold": {"noise_images": 9, "random_cavs": 4},
        "classifiers": {"methods": ["mean", "svm"]},
    }
    project.cold = project.snakemake()
    return project


class ByHand:
    """The study's photos by digest, and CAVs on their whole activations."""

    def __init__(self, project):
        files = sorted((project.folder / "photos").rglob("*.png"))
        self.pixels = dict(
            zip((hashlib.sha256(file.read_bytes()).hexdigest() for file in files), read_photos(files), strict=True)
        )
        self.table, self.network = project.table("photos"), TinyNetwork()
        self.warm = self.photos("warm")

    def photos(self, name, size=None, index=None):
        table = self.table
        is_chosen = (table["set"] == name) & (table["role"] != "spare")
        if size:
            is_chosen &= (table["negative_size"] == size) & (table["negative_set"] == index)
        return sorted(set(table["sha256"][is_chosen]))

    def training(self, row):
        concept, negatives = self.photos(row.concept), self.photos("random", row.negative_size, row.negative_set)
        chosen = [(concept + negatives)[index] for index in split(concept, negatives, 0.33, row.seed)[0]]
        return [photo for photo in chosen if photo in concept], [photo for photo in chosen if photo in negatives]

    def activations(self, photos, layer):
        return self.network.activations(np.stack([self.pixels[photo] for photo in photos]))[layer]

    def gradients(self, layer):
        return self.network.gradients(np.stack([self.pixels[photo] for photo in self.warm]), 0, "probability")[layer]

    def cav(self, row, concept, negatives):
        return fit(row.method, *(self.activations(side, row.layer) for side in (concept, negatives)))

    def check(self, row, concept, negatives):
        (before, _), (after, _) = self.cav(row, *self.training(row)), self.cav(row, concept, negatives)
        gradients = self.gradients(row.layer)
        cosines = gradients @ after / np.linalg.norm(gradients, axis=1)
        assert row.cosine == pytest.approx(before @ after, abs=1e-4)
        assert (row.score, row.alignment) == pytest.approx((np.mean(cosines > 0), cosines.mean()), abs=1e-4)


def fit(method, concept, negatives):
    if method == "svm":
        is_concept = np.arange(len(concept) + len(negatives)) < len(concept)
        svm = SVC(kernel="linear", C=0.1, tol=1e-9, class_weight="balanced").fit(np.r_[concept, negatives], is_concept)
        vector, bias = svm.coef_[0], svm.intercept_[0]
    else:
        first, second = (getattr(np, method)(side, axis=0) for side in (concept, negatives))
        vector, bias = first - second, (second @ second - first @ first) / 2
    return vector / np.linalg.norm(vector), bias / np.linalg.norm(vector)


def without(photos, gone):
    return [photo for photo in photos if photo not in gone]


@pytest.fixture(scope="module")
def hand(project):
    return ByHand(project)


def page_of(project):
    return (project.report / "index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("table", ["leave_one_out", "remove", "add_noise", "retrain"])
def test_a_sweep_starts_from_one_of_the_studys_own_runs(project, table):
    rows = project.table(table).merge(project.table("scores"), on=RUN, suffixes=("_refit", ""))
    assert len(rows) == len(project.table(table)) > 0
    assert list(rows["original_score"]) == list(rows["score"])
    np.testing.assert_allclose(rows["original_alignment"], rows["alignment"], atol=1e-6)


def test_leave_one_out_refits_without_every_training_photo(project, hand):
    table = project.table("leave_one_out")
    assert set(zip(table["negative_size"], table["negative_set"], table["seed"], strict=True)) == {(20, 1, 1)}
    for _, rows in some(table.groupby(RUN)):
        concept, negatives = hand.training(rows.iloc[0])
        assert list(rows["sha256"]) == concept + negatives
        assert list(rows["role"]) == ["concept"] * len(concept) + ["negative"] * len(negatives)
        for row in some(rows.itertuples()):
            hand.check(row, without(concept, [row.sha256]), without(negatives, [row.sha256]))


def test_a_photos_margin_comes_from_a_cav_that_did_not_see_it(project, hand):
    for _, rows in some(project.table("leave_one_out_fit").query("method != 'svm'").groupby(RUN[1:])):
        row = rows.iloc[0]
        sides, margins = hand.training(row), []
        for photo in [*rows["sha256"], *hand.photos("random", 20, 1)]:
            vector, bias = hand.cav(row, *(without(side, [photo]) for side in sides))
            margins.append(hand.activations([photo], row.layer)[0] @ vector + bias)
        own, others = np.split(np.array(margins), [len(rows)])
        np.testing.assert_allclose(rows["margin"], own / np.sqrt((np.mean(own**2) + np.mean(others**2)) / 2), atol=1e-4)


def test_planted_photos_are_pointed_out_by_name_and_as_text(project):
    fit = project.table("leave_one_out_fit").query("concept == 'red' and method == 'mean' and fit < 0")
    assert set(fit["file"]) == set(PLANTED)
    page = page_of(project)
    gallery = page[page.index("red, in tiny (method mean)") : page.index("plain, in tiny (method mean)")]
    assert set(re.findall(r'"flagged"><img src="data:image/webp.*?<code>(.*?)</code>', gallery)) == {
        "&lt;b&gt;&amp;stray 1.png",
        PLANTED[1],
    }
    assert "Some images do not fit “red”" in page
    assert "<b>" not in page


def test_remove_takes_n_photos_from_the_concept_alone(project, hand):
    for row in some(project.table("remove").itertuples()):
        concept, negatives = hand.training(row)
        hand.check(row, without(concept, shuffled(concept, 0, f"remove {row.trial}")[: row.n]), negatives)


def test_an_n_that_is_too_large_is_skipped_with_a_note(project):
    # "red" trains on 15 photos and "plain" on 14.
    assert project.table("remove").groupby("concept")["n"].agg(set).to_dict() == {"red": {3, 14}, "plain": {3}}
    for text in (project.cold.output, page_of(project), (project.report / "answers.txt").read_text(encoding="utf-8")):
        assert "Skipped n = 15 for “red”, which trains on 15 images of its 22" in text
        assert "Skipped n = 14 and 15 for “plain”" in text


@pytest.mark.parametrize("name", ["remove", "add_noise"])
def test_a_summary_follows_from_its_trials(project, name):
    trials = project.table(name).groupby([*RUN, "n"], sort=False)
    summary = project.table(f"{name}_summary")
    np.testing.assert_allclose(summary["score_sd"], trials["score"].std(), atol=1e-8)
    np.testing.assert_allclose(summary[["score_mean", "cosine_mean"]], trials[["score", "cosine"]].mean(), atol=1e-8)
    assert summary["score_sd"].max() > 0


def test_spread_is_the_mean_distance_from_the_mean(project, hand):
    for row in some(project.table("remove_spread").itertuples()):
        sides = (hand.activations(side, row.layer) for side in (hand.photos(row.concept), hand.photos("random", 10, 0)))
        spreads = [np.linalg.norm(side - side.mean(axis=0), axis=1).mean() for side in sides]
        assert [row.spread, row.negative_spread] == pytest.approx(spreads, rel=1e-5)


def test_added_noise_is_never_among_that_cavs_negatives(project, hand):
    offered = hand.table.query("role == 'negative' or (role == 'spare' and set == 'red')")["sha256"]
    reserve = shuffled(set(offered) - set(hand.photos("random", 10, 0)), 0, "add_noise")
    assert len(reserve) == 80  # 50 from the other sets, and 30 more from the pool
    for row in some(project.table("add_noise").itertuples()):
        concept, negatives = hand.training(row)
        hand.check(row, concept + shuffled(reserve, 0, f"add_noise {row.trial}")[: row.n], negatives)
        assert row.beta == pytest.approx(row.n / len(concept))
    both = project.table("add_noise_summary").merge(project.table("summary"), on=RUN[:5])
    np.testing.assert_allclose(both["baseline"], both["control_score_mean"])


@pytest.mark.parametrize(
    ("name", "role", "count"), [("leave_one_out", "removed", 1), ("remove", "removed", 14), ("add_noise", "added", 20)]
)
def test_a_view_shows_each_photo_at_its_distance_from_both_boundaries(project, hand, name, role, count):
    for _, rows in some(project.table(f"{name}_view").query("concept == 'red' and method != 'svm'").groupby(RUN[1:])):
        row, changed = rows.iloc[0], list(rows.loc[rows["role"] == role, "sha256"])
        assert len(changed) == count
        concept, negatives = hand.training(row)
        after = (
            (concept + changed, negatives)
            if role == "added"
            else (without(concept, changed), without(negatives, changed))
        )
        drawn = rows["x"], row.cosine * rows["x"] + np.sqrt(1 - row.cosine**2) * rows["y"] + row.offset
        for sides, margins in zip([(concept, negatives), after], drawn, strict=True):
            vector, bias = hand.cav(row, *sides)
            np.testing.assert_allclose(margins, hand.activations(rows["sha256"], row.layer) @ vector + bias, atol=1e-3)


def test_retraining_adds_the_class_photo_that_is_rejected_most_firmly(project, hand):
    photos = project.table("retrain_photos").groupby(RUN[1:4])
    for row in some(project.table("retrain").itertuples()):
        (concept, negatives), warm = hand.training(row), hand.activations(hand.warm, row.layer)
        vector, bias = hand.cav(row, concept, negatives)
        added = hand.warm[np.argmin(warm @ vector)]
        assert list(photos.get_group((row.concept, row.layer, row.method)).query("is_added")["sha256"]) == [added]
        hand.check(row, [*concept, added], negatives)
        after, after_bias = hand.cav(row, [*concept, added], negatives)
        if row.method != "svm":  # whose bias is not unique where every photo is a support vector
            assert (row.original_taken, row.taken) == (
                sum(warm @ vector + bias > 0),
                sum(warm @ after + after_bias > 0),
            )


def test_the_threshold_is_two_deviations_above_random_cavs(project, hand):
    noise = np.stack(
        [noise_pixels(photo, Framing(8, 8, 3, "crop")) for photo in Noise(count=9, seed=0, classes=[]).photos()]
    )
    pairs = [shuffled(hand.photos("random"), 0, f"random CAV {number}") for number in range(4)]
    rows = project.table("threshold").query("not is_control").rename(columns={"lambda": "limit"})
    assert len(rows) == 2 * 2 * 3 * 2
    for row in some(rows.itertuples()):
        runs = [
            pd.Series(row._asdict() | {"negative_set": index, "seed": seed}) for index in range(3) for seed in range(2)
        ]
        cavs = np.transpose([hand.cav(run, *hand.training(run))[0] for run in runs])
        chance = np.transpose([hand.cav(row, pair[:10], pair[10:20])[0] for pair in pairs])
        own, on_noise = hand.gradients(row.layer), hand.network.gradients(noise, 0, "probability")[row.layer]
        for suffix, limit, scale in (("", row.limit, np.asarray), ("_cosine", row.lambda_cosine, unit)):
            random = scale(own) @ chance
            assert limit == pytest.approx(random.mean() + 2 * random.std(), rel=1e-3)
            for prefix, gradients in (("", own), ("noise_", on_noise)):
                assert getattr(row, f"{prefix}score") == pytest.approx(np.mean(gradients @ cavs > 0))
                assert getattr(row, f"{prefix}score_lambda{suffix}") == pytest.approx(
                    np.mean(scale(gradients) @ cavs > limit)
                )


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_the_variance_tables_agree_with_the_runs(project):
    variance, summary = project.table("variance"), project.table("summary")
    both = variance.merge(summary, on=RUN[:5], suffixes=("", "_core"))
    assert len(both) == len(summary)
    np.testing.assert_allclose(both[["score_mean", "score_sd"]], both[["score_mean_core", "score_sd_core"]], atol=1e-9)
    assert all(some(both.eval("score_low <= score_mean <= score_high")))
    shares = variance.filter(like="share_")[variance["score_sd"] > 0]
    assert len(shares) > 5
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    wide = project.table("variance_by_method").set_index(["concept", "layer"])
    for row in some(variance.itertuples()):
        assert wide.loc[(row.concept, row.layer), f"{row.method}_{row.negative_size}_sd"] == row.score_sd
    controls = project.table("variance_controls").merge(summary, on=RUN[2:5], suffixes=("", "_core"))
    np.testing.assert_allclose(controls["score_sd"], controls["control_score_sd"])


def test_the_negative_means_lie_at_their_distance_from_the_mean_of_all(project, hand):
    for row in some(project.table("variance_negatives").itertuples()):
        own, pooled = hand.photos("random", row.negative_size, row.negative_set), hand.photos("random")
        offset = hand.activations(own, row.layer).mean(axis=0) - hand.activations(pooled, row.layer).mean(axis=0)
        assert np.hypot(row.x, row.y) <= row.distance == pytest.approx(np.linalg.norm(offset), rel=1e-4)


def test_the_all_layers_sensitivity_is_the_slope_of_pushing_every_layer_at_once(project, hand):
    network, layers = hand.network, ["first", "second"]
    spreads = np.array([hand.activations(hand.photos("random"), layer).var(axis=0).sum() ** 0.5 for layer in layers])
    scales = spreads / np.sqrt(spreads.prod())

    def probability(first_push, second_push):
        logits = (
            np.tanh((hand.activations(hand.warm, "first") + first_push) @ network.second) + second_push
        ) @ network.last
        return np.exp(logits[:, 0]) / np.exp(logits).sum(axis=1)

    rows = project.table("all_layers_scores")
    assert len(rows) == 2 * 3 * 2 * 3 * 2
    for row in some(rows.itertuples()):
        sides = (
            np.hstack([hand.activations(side, layer) / scale for layer, scale in zip(layers, scales, strict=True)])
            for side in hand.training(row)
        )
        vector, _ = fit(row.method, *sides)
        pushes = 1e-6 * vector[:90] * scales[0], 1e-6 * vector[90:] * scales[1]
        slopes = (probability(*pushes) - probability(-pushes[0], -pushes[1])) / 2e-6
        assert (row.score, row.mean_sensitivity) == pytest.approx((np.mean(slopes > 0), slopes.mean()), abs=1e-5)
    assert project.table("all_layers").groupby("concept")["verdict"].agg(set)["red"] == {"raises"}


def test_the_demonstration_removes_the_point_that_turns_the_cav_most(project):
    for row in some(project.table("classifiers").itertuples()):
        points = project.table("classifiers_points").query("method == @row.method")
        concept, negatives = (
            points.loc[(points["role"] == "negative") == side, ["x", "y"]].to_numpy() for side in (False, True)
        )
        before, _ = fit(row.method, concept, negatives)
        cosines = [fit(row.method, np.delete(concept, gone, axis=0), negatives)[0] @ before for gone in range(20)]
        assert list(points["role"]).index("removed") == np.argmin(cosines)
        assert row.degrees == pytest.approx(np.degrees(np.arccos(min(cosines))), abs=0.01)


def test_every_figure_is_drawn_and_in_the_report(project):
    names = {"ranking", "scores", "alignment", "accuracy", "sensitivities", *OWN_FIGURES}
    assert names == set(re.findall(r'<figure id="(\w+)"', page_of(project)))
    assert min(Image.open(project.report / "figures" / f"{name}.png").height for name in names) > 150
    anchors = set(re.findall(r'href="#([\w-]+)"', page_of(project)))
    assert anchors <= set(re.findall(r' id="([\w-]+)"', page_of(project)))


@pytest.mark.parametrize("name", OWN_FIGURES)
def test_no_label_is_clipped_or_overlaps_with_long_names(project, name):
    figure = drawn(name, with_long_names(project.report))
    assert len(labels_of(figure)) > 3
    assert clipped_or_overlapping(figure) == []


def test_each_photo_passes_the_network_once(project):
    assert (project.cold.photos_seen, project.cold.jobs["extract"]) == (12 + 22 + 20 + 60 + 30 + 9, 1)
    assert "Nothing to be done" in project.snakemake().output


def test_changing_one_experiment_reruns_it_alone(project):
    project.study["experiments"]["remove"] = {"n": 99, "concepts": "red", "layers": "second"}
    outcome = project.snakemake()
    own = {"run_experiment": 1, "gather_experiment": 1, "write_remove_tables": 1, "draw_figure": 3, "write_report": 1}
    assert outcome.jobs == own
    assert project.table("remove").empty
    assert project.table("remove_spread")[["concept", "layer"]].to_numpy().tolist() == [["red", "second"]]
    assert "Skipped n = 99" in page_of(project)


def test_named_photos_are_added_and_only_new_ones_pass_the_network(project, hand):
    new = write_photos(project.folder / "new", 2, 11)
    hand.pixels |= {hashlib.sha256(file.read_bytes()).hexdigest(): read_photos([file])[0] for file in new.iterdir()}
    project.study["experiments"]["retrain"] = {"add": "photos/warm/003.png", "add_to": {"red": "new"}}
    outcome = project.snakemake(project.target("tables/retrain.csv"))
    assert (outcome.photos_seen, outcome.jobs["fit_cavs"]) == (2, 0)
    for row in some(project.table("retrain").itertuples()):
        files = [project.folder / "photos/warm/003.png", *(new.iterdir() if row.concept == "red" else [])]
        concept, negatives = hand.training(row)
        hand.check(row, concept + [hashlib.sha256(file.read_bytes()).hexdigest() for file in files], negatives)
        assert row.added == len(files)


def test_a_given_lambda_is_used_as_it_is(project):
    project.study["experiments"]["threshold"] |= {"lambda": -1000, "lambda_cosine": 1}
    project.snakemake(project.target("tables/threshold.csv"))
    rows = project.table("threshold")[["lambda", "score_lambda", "lambda_cosine", "score_lambda_cosine"]]
    assert rows.drop_duplicates().to_numpy().tolist() == [[-1000, 1, 1, 0]]
