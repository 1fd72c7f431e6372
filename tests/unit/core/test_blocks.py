import numpy as np

from robust_tcav.core import blocks


def test_block_products_equal_whole_ones(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 40)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 4)
    left, right = np.split(np.random.default_rng(0).normal(size=(14, 37)), [11])
    np.testing.assert_allclose(blocks.gram(left), left @ left.T)
    np.testing.assert_allclose(blocks.products(left, right), left @ right.T)
    monkeypatch.setattr(blocks, "BLOCK_COLUMNS", 4)
    mean, variance = blocks.mean_and_variance(left + 1e6)
    np.testing.assert_allclose(mean - 1e6, left.mean(axis=0), atol=1e-8)
    np.testing.assert_allclose(variance, left.var(axis=0, ddof=1).sum())
    np.testing.assert_allclose(blocks.row_lengths(left), np.linalg.norm(left, axis=1))
    np.testing.assert_allclose(blocks.weighted_sum(left[:, 0], left), left[:, 0] @ left)


def test_the_grams_of_pairs_that_share_a_side(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_COLUMNS", 7)
    rng, pairs = np.random.default_rng(0), ["ab", "ac", "cb", "ba", "ab"]
    sides = {name: rng.normal(size=(rows, 20)) for name, rows in zip("abc", (2, 3, 4), strict=True)}
    for (a, b), gram in zip(pairs, blocks.grams([*map(tuple, pairs)], sides.get), strict=True):
        both = np.vstack([sides[a], sides[b]])
        np.testing.assert_allclose(gram, both @ both.T)


def test_weighted_grams_equal_the_weights_times_the_whole_ones(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_COLUMNS", 7)
    rng, pairs = np.random.default_rng(0), [*map(tuple, ["ab", "ac", "cb", "ba", "ab", "cc"])]
    sides = {name: rng.normal(size=(rows, 20)) for name, rows in zip("abc", (2, 3, 4), strict=True)}
    wholes = [np.vstack([sides[a], sides[b]]) for a, b in pairs]
    weights = [rng.normal(size=(1 + number % 3, len(both))) for number, both in enumerate(wholes)]
    results = blocks.weighted_grams(pairs, weights, sides.get)
    for both, rows, (weighted, diagonal) in zip(wholes, weights, results, strict=True):
        np.testing.assert_allclose(weighted, rows @ both @ both.T)
        np.testing.assert_allclose(diagonal, np.diag(both @ both.T))
    assert not [*blocks.weighted_grams([], [], sides.get)]
