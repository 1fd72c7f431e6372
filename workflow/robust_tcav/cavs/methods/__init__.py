"""The CAV methods, by their name in a study. Their order sets their colours in figures."""

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.methods.logistic import Logistic
from robust_tcav.cavs.methods.mean import Mean
from robust_tcav.cavs.methods.median import Median
from robust_tcav.cavs.methods.sgd import Sgd
from robust_tcav.cavs.methods.sgd_average import SgdAverage
from robust_tcav.cavs.methods.svm import Svm
from robust_tcav.core.messages import suggest

METHODS: dict[str, type[Method]] = {
    "mean": Mean,
    "sgd": Sgd,
    "svm": Svm,
    "logistic": Logistic,
    "median": Median,
    "sgd_average": SgdAverage,
}


def known_methods(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in METHODS]:
        raise ValueError(f"unknown method '{unknown[0]}'. {suggest(unknown[0], METHODS)}")
    return names
