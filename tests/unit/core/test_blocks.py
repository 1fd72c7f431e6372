import numpy as np

from robust_tcav.core import blocks


def test_block_products_equal_whole_ones(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 40)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 4)
    left, right = np.split(np.random.default_rng(0).normal(size=(14, 37)), [11])
    np.testing.assert_allclose(blocks.gram(left), left @ left.T)
    np.testing.assert_allclose(blocks.products(left, right), left @ right.T)
    np.testing.assert_allclose(blocks.row_lengths(left), np.linalg.norm(left, axis=1))
    np.testing.assert_allclose(blocks.weighted_sum(left[:, 0], left), left[:, 0] @ left)


def test_the_grams_of_pairs_that_share_a_side(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_COLUMNS", 7)
    rng, pairs = np.random.default_rng(0), ["ab", "ac", "cb", "ba", "ab"]
    sides = {name: rng.normal(size=(rows, 20)) for name, rows in zip("abc", (2, 3, 4), strict=True)}
    for (a, b), gram in zip(pairs, blocks.grams([*map(tuple, pairs)], sides.get), strict=True):
        both = np.vstack([sides[a], sides[b]])
        np.testing.assert_allclose(gram, both @ both.T)
