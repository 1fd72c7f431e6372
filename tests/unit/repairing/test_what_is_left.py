import pandas as pd
import pytest

from robust_tcav.repairing.release_tests import largest_effect

FACTS = {"photos": 50, "detected": True, "own_negatives": False, "finding": "does not rely", "visible": True}


def of_a_folder(**shares):
    """Each test reads 2% of the gap, unless it is given."""
    layers = {"erase": "early", "add": "late", "transfer": "middle", "compare": None}
    tests = pd.DataFrame(
        FACTS | {"test": test, "layer": layer, "share": shares.get(test, 0.02)} for test, layer in layers.items()
    )
    return tests.assign(share_low=tests["share"] - 0.1, share_high=tests["share"] + 0.1)


@pytest.mark.parametrize("test", ["erase", "add", "transfer", "compare"])
def test_every_test_of_a_folder_counts_in_either_direction(test):
    largest = largest_effect(of_a_folder(**{test: -0.14}), [])
    assert (largest["size"], largest["size_high"]) == (0.14, pytest.approx(0.24))


def test_no_test_counts_at_a_repaired_layer():
    assert largest_effect(of_a_folder(erase=0.14, transfer=0.14), ["early", "middle"])["size"] == 0.02
