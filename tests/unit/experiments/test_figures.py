import pandas as pd

from drawing import drawn


def test_a_push_is_drawn_beside_the_random_cavs_of_its_own_negatives():
    names = [
        ("random", False, "a"),
        ("random", True, "a"),
        ("other", False, "b"),
        ("b 1", True, "b"),
        ("b 2", True, "b"),
    ]
    keys = dict.fromkeys(["model", "set", "class", "layer", "method", "sha256"], "x") | {"alpha": 0, "probability": 1}
    table = pd.DataFrame(names, columns=["concept", "is_control", "control"]).assign(**keys)
    figure = drawn("perturb", lambda _: table)
    assert [sum(line.get_linestyle() == "--" for line in axes.lines) for axes in figure.axes] == [1, 2]
