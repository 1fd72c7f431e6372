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
