"""Whether two sets of images differ in their pixels, whatever a model sees in them."""

import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats
from robust_tcav.images.design import Codes

PERCENTILES = (1, 25, 50, 75, 99)
STEPS = (1, 2, 4)  # pixels between those that are compared
ORDERS = (1, 2, 3)  # of differences between neighbours: the higher, the finer the detail
MOST_VALUES = 5000  # that a percentile is taken from
MOST_LOOKED_AT = 100  # images of each set
FOLDS = 5
CELLS = 4  # along each axis of an image
OPPONENTS = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]).T / [3, 2, 4]  # brightness, red to green, yellow to blue


def appearance(pixels: NDArray[np.generic]) -> Floats:
    """How an image's colours are spread, and its contrast along each axis at a few scales. The channels come last."""
    planes = _planes(pixels)
    features = [_percentiles(planes)]
    floor = 0.01 * float(np.ptp(planes)) or 1  # so that a blank region has a logarithm
    for axis, side in enumerate(planes.shape[1:], start=1):
        along = np.ascontiguousarray(np.moveaxis(planes, axis, 1))
        differences = (abs(along[:, step:] - along[:, :-step]) for step in STEPS if step < side)
        features += (np.log(floor + _percentiles(difference)) for difference in differences)
        if side > ORDERS[-1]:
            features += _contrast_ratios(along, floor / 10)
    return np.concatenate(features, axis=None)


def layout(pixels: NDArray[np.generic]) -> Floats:
    """The colour of each cell of a coarse grid, and its contrast along each axis. The channels come last."""
    planes = _planes(pixels)
    features = [_cell_means(planes)]
    for axis, side in enumerate(planes.shape[1:], start=1):
        if side > 1:
            features.append(_cell_means(abs(np.diff(planes[:1], axis=axis))))
    return np.concatenate(features, axis=None)


def _planes(pixels: NDArray[np.generic]) -> NDArray[np.float32]:
    """With the channels first, since NumPy is slow over rows of three values. Brightness is the first."""
    values = pixels[..., :3].astype(np.float32)
    values = values @ OPPONENTS.astype(np.float32) if values.shape[-1] == 3 else values
    return np.ascontiguousarray(np.moveaxis(values, -1, 0))


def _cell_means(planes: NDArray[np.float32]) -> Floats:
    for axis, side in enumerate(planes.shape[1:], start=1):
        parts = np.array_split(planes, min(CELLS, side), axis)
        planes = np.stack([part.mean(axis) for part in parts], axis)
    return planes.astype(np.float64)


def _contrast_ratios(along: NDArray[np.float32], floor: float) -> list[Floats]:
    """Fine detail against coarser, and colour against brightness. Blur and fading show here whatever the subject."""
    details = [abs(np.diff(along, order, axis=1)).reshape(len(along), -1).mean(axis=1) for order in ORDERS]
    logs = np.log(floor + np.array(details, np.float64))
    return [np.diff(logs, axis=0), logs[0, 1:] - logs[0, 0]]


def held_out_separation(first: Floats, second: Floats, units: Codes) -> float:
    """The area under the ROC curve of a linear classifier, on groups that it left out. `units` are of both sets."""
    from sklearn.covariance import ledoit_wolf
    from sklearn.metrics import roc_auc_score

    features = np.vstack([first, second])
    is_first = np.arange(len(units)) < len(first)
    features = (features - features.mean(axis=0)) / np.maximum(features.std(axis=0), 1e-9)
    scores = np.zeros(len(units))
    for is_held_out in (units % FOLDS == fold for fold in range(FOLDS)):
        sides = [features[~is_held_out & (is_first == side)] for side in (True, False)]
        if min(map(len, sides)) < 2:
            return 0.5
        covariance, _ = ledoit_wolf(np.vstack([side - side.mean(axis=0) for side in sides]))
        weights = np.linalg.lstsq(covariance, sides[0].mean(axis=0) - sides[1].mean(axis=0))[0]
        scores[is_held_out] = features[is_held_out] @ weights
    return float(roc_auc_score(is_first, scores))


def _percentiles(planes: NDArray[np.float32]) -> Floats:
    """Percentiles × channels."""
    values = planes.reshape(len(planes), -1)
    step = (values.shape[1] // MOST_VALUES) | 1  # odd, so that it does not keep to every other row or column
    ordered = np.sort(values[:, ::step])  # several times as fast as np.percentile
    places = np.arange(ordered.shape[1])
    return np.array([np.interp(np.array(PERCENTILES) / 100 * places[-1], places, channel) for channel in ordered]).T
