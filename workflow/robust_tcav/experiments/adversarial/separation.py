"""How well some numbers tell real images from nudged ones."""

import numpy as np

from robust_tcav.core.blocks import Floats
from robust_tcav.experiments.adversarial.rows import Auc
from robust_tcav.images.design import Codes

FOLDS = 5
Z = 1.96


def auc_row(real: Floats, nudged: Floats, real_cases: int) -> Auc:
    """How often a real image has the higher value. Newcombe's score interval has a width even where that is always."""
    auc = float(np.mean(np.sign(real[:, None] - nudged)) + 1) / 2
    true = np.append(np.linspace(0, 1, 2001), auc)
    cases = (real_cases + len(nudged)) / 2
    shape = 1 + (cases - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    plausible = true[(auc - true) ** 2 <= Z**2 * true * (1 - true) * shape / (real_cases * len(nudged))]
    return Auc(auc=auc, auc_low=plausible.min(), auc_high=plausible.max())


def held_out_realness(real: Floats, nudged: Floats, units: Codes) -> tuple[Floats, Floats]:
    """Each image's log-odds of being real, from a logistic regression on its row that saw none of its group."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    folds = PredefinedSplit(np.append(units, np.arange(len(nudged))) % FOLDS)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    is_real = np.arange(len(real) + len(nudged)) < len(real)
    realness = cross_val_predict(classifier, np.vstack([real, nudged]), is_real, cv=folds, method="decision_function")
    return realness[is_real], realness[~is_real]
