import numpy as np

from fits import fit_cavs
from robust_tcav.cavs.fitting import Contrast
from robust_tcav.store.cav_files import load_contrasts, save_contrasts


def names(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def test_saved_cavs_come_back_whole(tmp_path):
    concept, negatives = names("c", 5), names("n", 5)
    methods = ["svm", "median"]
    cavs = fit_cavs(np.random.default_rng(0).normal(size=(10, 7)), concept, negatives, methods, 3, 0.33)
    save_contrasts(tmp_path / "cavs.h5", [Contrast(layer, 5, 2, concept, negatives, cavs) for layer in ("a/b", "c")])
    [loaded] = load_contrasts(tmp_path / "cavs.h5", "a/b")
    assert (loaded.negative_size, loaded.negative_set, loaded.concept, loaded.negatives) == (5, 2, concept, negatives)
    assert list(loaded.cavs) == ["svm", "median"]
    np.testing.assert_equal([vars(each) for each in loaded.cavs.values()], [vars(each) for each in cavs.values()])
