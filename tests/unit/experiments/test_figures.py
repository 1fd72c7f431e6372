import pandas as pd

from drawing import drawn
from robust_tcav.pipeline.report import ALL_TABLES, EXPERIMENT_OF
from robust_tcav.report.catalogue import FIGURES
from robust_tcav.study.experiments import KINDS
from robust_tcav.study.steps import section_of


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


def test_no_two_experiments_share_a_figures_or_a_tables_name():
    owners = {figure: name for name in KINDS for figure in section_of(name).figures}
    assert len(owners) == sum(len(section_of(name).figures) for name in KINDS)
    assert {figure: FIGURES[figure].section for figure in owners} == owners
    assert len(set(ALL_TABLES)) == len(ALL_TABLES)
    assert len(EXPERIMENT_OF) == sum(len(kind.tables) for kind in KINDS.values())
