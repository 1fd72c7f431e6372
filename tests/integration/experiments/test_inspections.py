"""Every inspection through the real workflow, checked against a network that is run by hand."""

import hashlib
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.special import logsumexp, softmax
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from drawing import clipped_or_overlapping, drawn, labels_of, with_long_names
from projects import read_photos, write_photos
from residual import LAYERS, ResidualNetwork, residual_project
from robust_tcav.cavs.split import split
from robust_tcav.experiments.base import Inspection
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.study.experiments import KINDS
from rows import some
from tiny import RED, tiny_project

INSPECTIONS = [name for name, kind in KINDS.items() if issubclass(kind, Inspection)]
OWN_FIGURES = [
    "accuracy_by_category",
    *(name for name, figure in FIGURES.items() if figure.section in INSPECTIONS and name != "caption_saliency"),
]
HALF = "=<i>half $x^{.png"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = residual_project(tmp_path_factory.mktemp("inspections"))
    photos = project.folder / "photos"
    red, plain = (
        read_photos([next(write_photos(photos / "parts" / str(n), 1, n, tint).iterdir())])[0]
        for n, tint in ((11, RED), (12, (0, 0, 0)))
    )
    Image.fromarray(np.hstack([plain[:, :4], red[:, 4:]])).save(photos / HALF)
    project.study["experiments"] = {name: {} for name in INSPECTIONS} | {
        "embedding": {"techniques": ["pca", "sparse_pca", "tsne"]},  # UMAP takes most of a minute to compile
        "maps": {"photos": f"photos/{HALF}"},
        "perturb": {"photos": "photos/cold", "alphas": [0.5, 2, 8, 30], "random_cavs": 4},
        "dream": {"weights": {"stem": 1, "pooled": 0.5}},
        "latent": {"layers": "branch"},
        "saliency": {"steps": 200, "samples": 3000},
        "adversarial": {"photos": "photos/cold", "epsilon": 120, "steps": 120},
    }
    project.cold = project.snakemake()
    return project


class ByHand:
    def __init__(self, project):
        files = sorted((project.folder / "photos").rglob("*.png"))
        digests = (hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
        self.pixels = dict(zip(digests, read_photos(files), strict=True))
        self.table, self.network = project.table("photos"), ResidualNetwork()

    def photos(self, name, index=None):
        table = self.table
        is_chosen = (table["set"] == name) & (table["negative_size"] != 10)
        return sorted(table["sha256"][is_chosen if index is None else is_chosen & (table["negative_set"] == index)])

    def run(self, photos, **pushes):
        return self.network.run(np.stack([self.pixels[photo] for photo in photos]), **pushes)

    def runs(self, layer, concept, negatives):
        """The unit difference of means and its bias, for each seed."""
        for seed in range(2):
            rows = split(concept, negatives, 0.33, seed)[0]
            values = self.run(concept + negatives)[layer][rows]
            own, others = values[rows < len(concept)].mean(axis=0), values[rows >= len(concept)].mean(axis=0)
            yield np.append(own - others, -(own - others) @ (own + others) / 2) / np.linalg.norm(own - others)

    def cav(self, concept, layer):
        if concept.startswith("random"):
            index = int(concept.split()[1]) - 1
            pairs = [(self.photos("random", index), self.photos("random", (index + 1) % 3))]
        else:
            pairs = [(self.photos(concept), self.photos("random", index)) for index in range(3)]
        total = sum(run for pair in pairs for run in self.runs(layer, *pair))
        return total[:-1] / np.linalg.norm(total[:-1]), total[-1] / np.linalg.norm(total[:-1])

    def mean(self, name, layer):
        return self.run(self.photos(name))[layer].mean(axis=0)

    def unit(self, layer):
        return np.sqrt(self.run(self.photos("random"))[layer].var(axis=0, ddof=1).sum())

    def warm(self, photos, layer, push):
        return softmax(self.run(photos, **{layer: push})["logits"], axis=1)[:, 0]

    def sensitivities(self, photos, layer, vector):
        return (self.warm(photos, layer, 1e-7 * vector) - self.warm(photos, layer, -1e-7 * vector)) / 2e-7


@pytest.fixture(scope="module")
def hand(project):
    return ByHand(project)


def page_of(project):
    return (project.report / "index.html").read_text(encoding="utf-8")


def test_a_push_gives_what_the_network_gives_also_where_a_skip_connection_bypasses_the_layer(project, hand):
    table = project.table("perturb")
    assert table.groupby(["concept", "layer", "alpha"]).size().tolist() == [12] * (6 * 3 * 5)
    for (concept, layer, alpha), rows in some(table.groupby(["concept", "layer", "alpha"])):
        push = alpha * hand.unit(layer) * hand.cav(concept, layer)[0]
        assert list(rows["probability"]) == pytest.approx(hand.warm(rows["sha256"], layer, push), rel=1e-3, abs=1e-9)
    assert "give 3 random CAVs, not 4" in page_of(project)


def test_no_push_reproduces_the_models_own_output(project, hand):
    rows = project.table("perturb").query("alpha == 0")
    inputs = np.stack([hand.pixels[photo] for photo in rows["sha256"]]) / 127.5 - 1
    assert list(rows["probability"]) == pytest.approx(np.asarray(hand.network.model()(inputs))[:, 0], rel=1e-5)
    assert set(rows["predicted"]) == {"cold"}


def test_the_slope_of_a_small_push_is_the_sensitivity(project, hand):
    table = project.table("perturb_limit")
    for (concept, layer), rows in some(table.query("alpha == 0.001").groupby(["concept", "layer"])):
        known = hand.sensitivities(rows["sha256"], layer, hand.cav(concept, layer)[0])
        assert list(rows["sensitivity"]) == pytest.approx(known, abs=1e-3 * abs(known).max())
        # A difference of float32 logits is off by a few units in their last place, however small the slope is.
        largest, warm = abs(hand.run(rows["sha256"])["logits"]).max(), hand.warm(rows["sha256"], layer, 0).max()
        rounding = 4 * float(np.spacing(np.float32(largest))) * warm / (0.001 * hand.unit(layer))
        assert list(rows["slope"]) == pytest.approx(known, abs=0.02 * abs(known).max() + rounding)
    errors = (table["slope"] / table["sensitivity"] - 1).abs().groupby(table["alpha"]).median()
    assert errors[0.01] < errors[0.1] / 5


def test_red_turns_cold_photos_warm_at_the_alpha_that_a_fine_search_finds(project, hand):
    row = project.table("perturb_takeover").set_index(["concept", "layer"]).loc["red", "pooled"]
    assert row[["winner", "already", "taken", "photos"]].tolist() == ["warm", 0, 12, 12]
    step, alphas = hand.unit("pooled") * hand.cav("red", "pooled")[0], np.linspace(0, 30, 1501)
    is_warm = [hand.run(hand.photos("cold"), pooled=alpha * step)["logits"].argmax(axis=1) == 0 for alpha in alphas]
    assert row["mean_alpha"] == pytest.approx(alphas[np.argmax(is_warm, axis=0)].mean(), rel=0.02)
    curve = project.table("perturb_winner").query("concept == 'red' and layer == 'pooled'")
    assert list(curve["winner_probability"]) == pytest.approx(
        [hand.warm(hand.photos("cold"), "pooled", alpha * step).mean() for alpha in curve["alpha"]], rel=1e-4
    )


def test_the_path_lies_in_the_pca_of_the_concept_and_its_negatives(project, hand):
    rows = project.table("perturb_path").query("concept == 'red' and layer == 'stem'")
    pca, pushed = PCA(2, svd_solver="full"), rows.query("role == 'pushed'")
    pca.fit(hand.run(rows.query("role != 'pushed'")["sha256"])["stem"])
    pushes = np.outer(pushed["alpha"], hand.unit("stem") * hand.cav("red", "stem")[0])
    known = pca.transform(hand.run(pushed["sha256"], stem=pushes)["stem"])
    assert abs(pushed[["x", "y"]].to_numpy()) == pytest.approx(abs(known), abs=1e-3)


@pytest.mark.parametrize("name", ["sort", "sort_prototypes"])
def test_photos_are_ranked_by_each_measure(project, hand, name):
    for (concept, layer), rows in some(project.table(name).groupby(["concept", "layer"])):
        assert sorted(rows["sha256"]) == hand.photos("warm" if name == "sort" else concept)
        activations, (vector, _) = hand.run(rows["sha256"])[layer], hand.cav(concept, layer)
        known = {
            "cosine": activations @ vector / np.linalg.norm(activations, axis=1),
            "distance": np.linalg.norm(activations - hand.mean(concept, layer), axis=1),
        }
        known |= {"sensitivity": hand.sensitivities(rows["sha256"], layer, vector)} if name == "sort" else {}
        for measure, values in some(known.items()):
            assert list(rows[measure]) == pytest.approx(values, abs=1e-4)
            in_order = rows.sort_values(f"{measure}_rank")[measure]
            assert (in_order if measure == "distance" else -in_order).is_monotonic_increasing


def test_the_map_is_hot_where_the_concept_is(project, hand):
    table = project.table("maps")
    assert (list(table["layer"].unique()), set(table["file"])) == (["stem", "branch"], {f"'{HALF}"})
    assert "Skipped pooled: its shape (6,) has no grid of positions." in page_of(project)
    for row in some(table.itertuples()):
        channels = hand.cav(row.concept, row.layer)[0].reshape(64, 6).mean(axis=0)
        low, high = (np.mean(hand.mean(name, row.layer).reshape(64, 6) @ channels) for name in ("random", row.concept))
        known = (hand.run([row.sha256])[row.layer].reshape(8, 8, 6) @ channels - low) / (high - low)
        heat = np.load(project.report / row.picture)
        assert heat == pytest.approx(known, abs=1e-3)
        assert heat[int(row.peak_y * 8), int(row.peak_x * 8)] == pytest.approx(row.peak)
        assert row.concept != "red" or heat[:, 4:].mean() > heat[:, :4].mean() + 0.5


def test_a_dream_raises_its_objective_and_takes_the_concepts_colour(project, hand):
    table = project.table("dream")
    assert table.groupby("layer", sort=False).size().to_dict() == dict.fromkeys([*LAYERS, "layers together"], 4 * 2)
    assert all(some(table["objective"] > table["objective_before"] + 0.5))
    for row in some(table.query("not is_plain").itertuples()):
        pixels, level = read_photos([project.report / row.picture]), 0
        for layer, weight in ({"stem": 1, "pooled": 0.5} if row.layer not in LAYERS else {row.layer: 1}).items():
            vector, low = hand.cav(row.concept, layer)[0], hand.mean("random", layer)
            gap = (hand.mean(row.concept, layer) - low) @ vector
            level += weight * (hand.network.run(pixels)[layer][0] - low) @ vector / gap
        assert row.objective == pytest.approx(level, rel=1e-3)
        assert row.concept == "dark" or pixels.mean(axis=(0, 1, 2)).argmax() == {"red": 0, "blue": 2}[row.concept]


def test_the_saliency_maps_are_those_worked_out_by_hand(project, hand):
    table, network = project.table("saliency"), hand.network
    assert len(table) == 2 * 4
    for row in some(table.itertuples()):
        pixels, found = hand.pixels[row.sha256].astype(float), np.load(project.report / row.picture)
        known, tolerance = network.pixel_slopes(pixels, 0, guided=row.technique == "guided"), 1e-4
        if row.technique == "integrated":
            slopes = np.mean([network.pixel_slopes(share * pixels, 0) for share in np.linspace(0, 1, 2001)], axis=0)
            known, tolerance = slopes * pixels / 127.5, 0.01
            logits = network.run(np.stack([0 * pixels, pixels]))["logits"]
            [change] = np.diff(logits[:, 0] - logsumexp(logits[:, 1:], axis=1))
            assert (row.change, row.total) == pytest.approx((change, change), rel=0.01)
        if row.technique == "smoothgrad":
            noisy = np.random.default_rng(5).normal(pixels, 0.15 * np.ptp(pixels), (3000, 8, 8, 3))
            known, tolerance = np.mean([network.pixel_slopes(each, 0) for each in noisy], axis=0), 0.03
        assert found == pytest.approx(abs(known).sum(axis=2), abs=tolerance * float(found.max()))


def test_a_relative_cav_is_against_its_category_or_else_all_the_others(project, hand):
    rivals, warm = {"red": ["blue"], "blue": ["red"], "dark": ["red", "blue"]}, hand.photos("warm")
    for (concept, layer), rows in some(project.table("relative_scores").groupby(["concept", "layer"])):
        others = sorted(photo for rival in rivals[concept] for photo in hand.photos(rival))
        slopes = [hand.sensitivities(warm, layer, run[:-1]) for run in hand.runs(layer, hand.photos(concept), others)]
        assert list(rows["mean_sensitivity"]) == pytest.approx(np.mean(slopes, axis=1), rel=1e-3)
        assert list(rows["score"]) == pytest.approx(np.mean(np.array(slopes) > 0, axis=1))
    found = project.table("relative").groupby(["concept", "against"])["verdict"].agg(set)
    assert (found["red", "blue"], found["blue", "red"]) == ({"raises"}, {"lowers"})
    assert ("dark", "red and blue") in found.index
    cosines = project.table("relative_cosines")
    known = [hand.cav(row.concept, row.layer)[0] @ hand.cav(row.other, row.layer)[0] for row in cosines.itertuples()]
    assert (len(cosines), list(cosines["cosine"])) == (3 * 6, pytest.approx(known, abs=1e-5))


def share_beside_their_own_concept(rows):
    own = rows[~rows["is_control"]]
    return np.mean(KNeighborsClassifier(1).fit(own[["x", "y"]], own["concept"]).predict(None) == own["concept"])


def test_each_embedding_keeps_a_concepts_photos_together(project, hand):
    views = project.table("embedding").groupby(["layer", "technique"])
    assert views.size().tolist() == [3 * 20 + 50] * (3 * 3)
    for (layer, technique), rows in some(views):
        assert share_beside_their_own_concept(rows) > 0.9
        if technique == "pca":
            known = PCA(2, svd_solver="full").fit_transform(hand.run(rows["sha256"])[layer])
            assert abs(rows[["x", "y"]].to_numpy()) == pytest.approx(abs(known), abs=1e-4)


@pytest.mark.acceptance
def test_umap_is_among_the_default_embeddings_and_keeps_a_concepts_photos_together(tmp_path):
    project = residual_project(tmp_path)
    project.study["experiments"] = {"embedding": {}}
    project.snakemake(project.target("figures/embedding.png"), project.target("tables/embedding.csv"))
    views = project.table("embedding").query("technique == 'umap'").groupby("layer")
    assert views.size().tolist() == [3 * 20 + 50] * 3
    assert all(share_beside_their_own_concept(rows) > 0.9 for _, rows in views)


def test_the_drawn_boundary_is_where_the_cavs_boundary_cuts_the_plane(project, hand):
    for (concept, layer), rows in some(
        project.table("embedding_cavs").query("technique == 'pca'").groupby(["concept", "layer"])
    ):
        activations, (vector, bias) = hand.run(rows["sha256"])[layer], hand.cav(concept, layer)
        pca = PCA(2, svd_solver="full").fit(activations)
        known = pca.inverse_transform(pca.transform(activations)) @ vector + bias
        assert list(rows.eval("x * cav_x + y * cav_y + bias")) == pytest.approx(known, abs=1e-4)


def test_accuracy_is_summarised_by_category_beside_the_controls(project):
    table = project.table("accuracy_by_category").query("negative_size == 20").fillna({"category": ""})
    assert set(zip(table["concept"], table["category"], table["is_control"], strict=True)) == {
        *(("red", "colour", False), ("blue", "colour", False), ("dark", "", False), ("random", "", True))
    }
    runs = project.table("controls").query("negative_size == 20 and layer == 'stem'")["accuracy"]
    [row] = table.query("is_control and layer == 'stem'").itertuples()
    assert (row.runs, row.accuracy, row.accuracy_sd) == pytest.approx((6, runs.mean(), runs.std()))


def test_a_nudged_photo_stays_near_its_original_and_is_taken_for_the_class(project, hand):
    nudges = project.table("adversarial_nudges")
    assert (len(nudges), set(nudges["was"]), nudges["is_taken"].all()) == (12, {"cold"}, True)
    for row in some(nudges.dropna(subset="picture").to_dict("records")):
        [pixels] = read_photos([project.report / row["picture"]])
        [logits] = hand.network.run(pixels[None])["logits"]
        assert row["log_odds"] == pytest.approx(logits[0] - logsumexp(logits[1:]), abs=1e-4)
        assert row["largest_change"] == abs(pixels.astype(int) - hand.pixels[row["sha256"]]).max() <= row["steps"]


def test_presence_and_its_auc_equal_their_plain_definitions(project, hand):
    aucs = project.table("adversarial").query("measure == 'presence'").set_index(["concept", "layer"])["auc"]
    for (concept, layer), rows in some(project.table("adversarial_photos").groupby(["concept", "layer"])):
        vector, plain = hand.cav(concept, layer)[0], rows.query("kind != 'nudged'")
        zero, one = (hand.mean(name, layer) @ vector for name in ("random", concept))
        expected = (hand.run(plain["sha256"])[layer] @ vector - zero) / (one - zero)
        assert list(plain["presence"]) == pytest.approx(expected, abs=1e-3)
        both = rows.query("kind != 'original'")
        assert aucs[concept, layer] == pytest.approx(roc_auc_score(both["kind"] == "real", both["presence"]))


def test_a_latent_axis_shows_both_its_ends_and_a_small_set_is_skipped(project):
    pictured = project.table("latent_photos").query("layer == 'branch'").groupby(["concept", "axis"])
    for _, rows in some(pictured):
        shown = rows.dropna(subset="photo")["position"]
        assert (len(shown), shown.min(), shown.max()) == (7, rows["position"].min(), rows["position"].max())
    assert "“warm” was skipped: a latent space needs 20" in page_of(project)


def test_every_figure_is_in_the_report_with_its_target(project):
    assert set(OWN_FIGURES) <= set(re.findall(r'<figure id="(\w+)"', page_of(project)))
    assert [name for name in OWN_FIGURES if project.target(f"figures/{name}.png") not in page_of(project)] == []
    assert "<i>half" not in page_of(project)


@pytest.mark.parametrize("name", OWN_FIGURES)
def test_no_label_is_clipped_or_overlaps_with_long_names(project, name):
    figure = drawn(name, with_long_names(project.report))
    assert len(labels_of(figure)) > 3
    assert clipped_or_overlapping(figure) == []


def test_deleted_pictures_come_back_without_the_network(project):
    assert (project.cold.photos_seen, project.cold.jobs["extract"]) == (12 + 60 + 60 + 12 + 1, 1)
    assert "Nothing to be done" in project.snakemake().output
    shutil.rmtree(project.report / "pictures" / "dream")
    outcome = project.snakemake(project.target("figures/dream.svg"))
    assert outcome.jobs == {"write_dream_tables": 1, "draw_figure": 1}


def test_moved_photos_do_not_load_the_network(project):
    (project.folder / "photos" / "warm").rename(project.folder / "photos" / "moved")
    project.study["classes"] = {"warm": "photos/moved"}
    outcome = project.snakemake(*(project.target(f"tables/{name}.csv") for name in ("dream", "saliency")))
    assert (outcome.jobs["gather_experiment"], outcome.loaded_a_network) == (2, False)


def test_a_rerun_finds_the_moved_photos(project):
    saved = next((project.folder / "data" / "inspections").glob("saliency-*.json"))
    before = saved.read_bytes()
    project.snakemake(str(saved.relative_to(project.folder)), "--force")
    assert saved.read_bytes() == before


def test_the_pixel_penalty_keeps_a_dream_grey(project):
    before = project.table("dream").query("concept == 'red' and layer == 'stem' and set.isna()")
    project.study["experiments"]["dream"] = {"layers": "stem", "concepts": "red", "count": 0, "plain": False}
    project.study["experiments"]["dream"]["pixel_penalty"] = 50
    project.snakemake(project.target("tables/dream.csv"))
    assert project.table("dream")["mean_square"].item() < before["mean_square"].item() / 10


def test_a_set_named_like_a_class_keeps_its_own_file_names_and_a_rival_need_not_be_tested(project):
    (own := project.folder / "other" / "warm").mkdir(parents=True)
    shutil.copyfile(project.folder / "photos" / "moved" / "003.png", own / "foal.png")
    project.study["classes"]["warm"] = {"path": "photos/moved", "concepts": "red"}
    project.study["experiments"] = {"sort": {"photos": "other/warm"}, "relative": {}}
    before = project.table("relative").query("concept == 'red'")["alignment"]
    project.snakemake()
    assert set(project.table("sort")["file"]) == {"foal.png"}
    assert list(project.table("relative")["alignment"]) == pytest.approx(list(before))


def test_an_experiment_that_is_off_leaves_nothing_in_the_report(project):
    assert [path.name for path in (project.report / "pictures").iterdir()] == ["sort"]
    assert list(project.report.rglob("dream*")) == []


def test_several_figures_can_be_asked_for_in_a_new_folder(tmp_path):
    project = tiny_project(tmp_path, with_model=False)
    outcome = project.snakemake(
        *(project.target(f"figures/{name}.png") for name in ("scores", "accuracy")), "--dry-run"
    )
    assert re.search(r"draw_figure +2\n", outcome.output)


@pytest.mark.parametrize(
    ("experiments", "message"),
    [
        ({"dream": {"photos": "photos/random"}}, "gives 60 images, and this experiment takes at most 50 a set"),
        ({"dream": {"weights": {"stme": 1}}}, "the study has no layer 'stme'. Did you mean 'stem'?"),
        ({"maps": {"photos": "photos/cold", "count": 2}}, "count applies only without photos"),
        ({"maps": {"count": 201}}, "count is at most 200"),
        ({"sort": {"photos": "photos/clod"}}, "Did you mean 'cold'?"),
    ],
)
def test_a_mistake_is_refused_before_any_job(project, experiments, message):
    project.study["experiments"] = experiments
    outcome = project.snakemake(check=False)
    assert (outcome.code, outcome.jobs) == (1, {})
    assert message in outcome.output
