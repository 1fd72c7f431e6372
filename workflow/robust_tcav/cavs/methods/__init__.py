"""The CAV methods, by their name in a study. Their order sets their colours in figures."""

from robust_tcav.cavs.method import Method
from robust_tcav.cavs.methods.logistic import Logistic
from robust_tcav.cavs.methods.mean import Mean
from robust_tcav.cavs.methods.median import Median
from robust_tcav.cavs.methods.sgd import Sgd
from robust_tcav.cavs.methods.sgd_average import SgdAverage
from robust_tcav.cavs.methods.svm import Svm

METHODS: dict[str, type[Method]] = {
    "mean": Mean,
    "sgd": Sgd,
    "svm": Svm,
    "logistic": Logistic,
    "median": Median,
    "sgd_average": SgdAverage,
}
