import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from fits import fit_cavs
from robust_tcav.cavs.fitting import Fitter, Pair
from robust_tcav.cavs.methods import METHODS
from robust_tcav.cavs.split import split
from rows import some

SEEDS = 2


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def at_full_width(method, x, y, seed, repeats=3):
    """Each method as the thesis defines it, with no span: weights and bias."""
    if method in ("mean", "median"):
        concept, negative = (getattr(np, method)(x[y == side], axis=0) for side in (True, False))
        return concept - negative, -(concept @ concept - negative @ negative) / 2
    if method == "sgd_average":
        fits = [at_full_width("sgd", x, y, seed * repeats + repeat) for repeat in range(repeats)]
        return np.mean([weights for weights, _ in fits], axis=0), np.mean([bias for _, bias in fits])
    classifier = {
        "sgd": SGDClassifier(alpha=0.1, random_state=seed),
        "svm": SVC(kernel="linear", C=0.1, tol=1e-6),
        "logistic": LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=5000),
    }[method]
    classifier.set_params(class_weight="balanced").fit(x, y)
    return classifier.coef_[0], classifier.intercept_[0]


@st.composite
def problems(draw):
    """Layers both wider and narrower than the sets; unequal sides; an offset like a ReLU's; a repeated photo."""
    concept, negatives = draw(st.integers(6, 30)), draw(st.integers(6, 60))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    x = rng.normal(draw(st.sampled_from([0, 2])), 1, (concept + negatives, draw(st.sampled_from([5, 40, 600]))))
    x[:concept] += rng.normal(0, 0.7, x.shape[1])
    x[1] = x[draw(st.sampled_from([0, 1]))]
    return (x * draw(st.sampled_from([0.1, 1, 5]))).astype(np.float32), names("c", concept), names("n", negatives)


@pytest.mark.parametrize("method", METHODS)
@given(problem=problems(), test_fraction=st.sampled_from([0.33, 0]))
def test_a_span_fit_equals_the_fit_at_full_width(method, problem, test_fraction):
    x, concept, negatives = problem
    fitter = METHODS[method](**({"count": 3} if method == "sgd_average" else {}))
    cavs = fit_cavs(x, concept, negatives, {method: fitter.model_dump()}, SEEDS, test_fraction)[method]
    x, y = x.astype(float), np.arange(len(x)) < len(concept)
    vectors = cavs.coefficients @ x if cavs.vectors is None else cavs.vectors
    for seed in range(SEEDS):
        training, held_out = split(concept, negatives, test_fraction, seed)
        weights, bias = at_full_width(method, x[training], y[training], seed)
        length = np.linalg.norm(weights)
        assert np.linalg.norm(vectors[seed] - weights / length) < 1e-4
        assert cavs.bias[seed] == pytest.approx(bias / length, rel=1e-3, abs=1e-3)
        if test_fraction:
            expected = balanced_accuracy_score(y[held_out], x[held_out] @ weights + bias > 0)
            assert cavs.accuracy[seed] == pytest.approx(expected)
        else:
            assert np.isnan(cavs.accuracy[seed])


def test_sgd_average_takes_a_hundred_vectors_by_default():
    x = np.random.default_rng(0).normal(size=(20, 50))
    concept, negatives = names("c", 10), names("n", 10)
    cavs = fit_cavs(x, concept, negatives, ["sgd_average"], 1, 0)["sgd_average"]
    rows, _ = split(concept, negatives, 0, 0)
    weights, _ = at_full_width("sgd_average", x[rows], rows < 10, 0, repeats=100)
    np.testing.assert_allclose(cavs.coefficients[0] @ x, weights / np.linalg.norm(weights), atol=1e-9)


@pytest.mark.parametrize("settings", [{"alpha": 0.001}, {"alpha": 30}, {"max_iter": 3}, {"tol": 1e-6}, {"tol": 0.5}])
@pytest.mark.filterwarnings("ignore:Maximum number of iteration")
def test_sgd_average_takes_scikit_learns_steps_with_any_settings(settings):
    x, y = np.random.default_rng(0).normal(1, 1, (130, 200)), np.arange(130) < 20
    methods = {"sgd_average": settings | {"count": 1}}
    cavs = fit_cavs(x, names("c", 20), names("n", 110), methods, 1, 0)["sgd_average"]
    rows, _ = split(names("c", 20), names("n", 110), 0, 0)
    fit = SGDClassifier(**{"alpha": 0.1} | settings, class_weight="balanced", random_state=0).fit(x[rows], y[rows])
    expected = np.append(fit.coef_, fit.intercept_) / np.linalg.norm(fit.coef_)
    np.testing.assert_allclose(np.append(cavs.coefficients @ x, cavs.bias), expected, atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_an_inactive_layer_gives_no_direction(method):
    cavs = fit_cavs(np.zeros((12, 9)), names("c", 6), names("n", 6), [method], 1, 0.33)[method]
    assert np.isnan(cavs.coefficients).all()
    assert np.isnan(cavs.accuracy).all()


def test_sparse_activations_give_a_mean_but_no_median():
    methods = ["mean", "median"]
    cavs = fit_cavs(np.eye(12), names("c", 6), names("n", 6), methods, 1, 0)
    assert np.isfinite(cavs["mean"].coefficients).all()
    assert np.isnan(cavs["median"].coefficients).all()


def test_fifty_against_fifty_trains_on_34_and_33_as_in_the_thesis():
    training, held_out = split(names("c", 50), names("n", 50), 0.33, 0)
    assert (np.sum(training < 50), np.sum(training >= 50)) == (34, 33)
    assert sorted([*training, *held_out]) == list(range(100))


def test_a_split_follows_the_seed_and_the_photos_but_not_their_order_or_the_negatives():
    def held_out(concept, negatives, seed):
        return {concept[row] for row in split(concept, negatives, 0.33, seed)[1] if row < len(concept)}

    concept = names("c", 50)
    assert held_out(concept, names("n", 50), 1) == held_out(concept[::-1], names("m", 500), 1)
    assert held_out(concept, names("n", 50), 1) != held_out(concept, names("n", 50), 2)


@given(st.integers(2, 9), st.integers(2, 9), st.floats(0.01, 0.99))
def test_both_sides_are_always_trained_on_and_held_out(concept, negatives, test_fraction):
    for rows in some(split(names("c", concept), names("n", negatives), test_fraction, 0)):
        assert set(rows < concept) == {True, False}


@given(problem=problems(), test_fraction=st.sampled_from([0.33, 0]), is_constant=st.booleans())
def test_the_mean_alone_is_fitted_as_it_is_beside_other_methods(problem, test_fraction, is_constant):
    x, concept, negatives = problem
    rows = dict(zip(concept + negatives, x[[0] * len(x)] if is_constant else x, strict=True))
    groups = {photo: f"group {number // 2}" for number, photo in enumerate(rows)}
    pairs = [Pair(0, 0, concept, negatives), Pair(0, 1, concept, negatives[2:]), Pair(0, 2, negatives, concept)]

    def fitted(*methods):
        fitter = Fitter(methods={name: {} for name in methods}, seeds=SEEDS, test_fraction=test_fraction)
        return fitter.fit_each("layer", pairs, lambda photos: np.stack([*map(rows.get, photos)]), groups)

    for alone, beside in some(zip(fitted("mean"), fitted("mean", "median"), strict=True)):
        assert np.isnan(alone.cavs["mean"].coefficients).all() == is_constant
        for key in ("coefficients", "bias", "accuracy"):
            np.testing.assert_allclose(getattr(alone.cavs["mean"], key), getattr(beside.cavs["mean"], key), 1e-9, 1e-9)
