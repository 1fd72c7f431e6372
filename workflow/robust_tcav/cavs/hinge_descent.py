"""The steps of scikit-learn's `SGDClassifier`, taken on dot products alone.

Its rate falls as 1 / (alpha × time), and each step shrinks the weights by as much. So they are always the rate times a
sum of the images that have violated the margin. A step that adds no image then costs nothing, and most add none.
"""

from functools import lru_cache

import numba
import numpy as np
from numpy.typing import NDArray

from robust_tcav.core.blocks import Floats

PATIENCE = 5  # epochs without a gain


@lru_cache(maxsize=2000)
def shuffle_of(seed: int, photos: int) -> NDArray[np.intp]:
    """The reordering that scikit-learn applies before each epoch: Fisher and Yates's, from a 32-bit xorshift."""
    draws = np.random.RandomState(seed)
    most = 2**31 - 1
    order = list(range(photos))
    draws.randint(1, most)  # for a use of its own
    state = int(draws.randint(most)) or 1
    for place in range(photos - 1):
        state ^= state << 13 & 0xFFFFFFFF
        state ^= state >> 17
        state ^= state << 5 & 0xFFFFFFFF
        other = place + (state & most) % (photos - place)
        order[place], order[other] = order[other], order[place]
    return np.array(order, np.intp)


@numba.njit  # type: ignore[untyped-decorator]
def descend(
    gram: Floats, pulls: Floats, shuffle: NDArray[np.intp], alpha: float, epochs: int, tol: float
) -> tuple[Floats, float]:
    """Each image's coefficient, and the bias. `pulls` are the images' class weights, and negative for negatives."""
    photos = len(pulls)
    order, sums, products = shuffle, np.zeros(photos), np.zeros(photos)  # `products` is gram @ sums
    time = alpha**-0.75
    rate = 0.0
    square = 0.0
    bias = 0.0
    best = np.inf
    waited = 0
    for _ in range(epochs):
        objective = 0.0
        for photo in order:
            pull = pulls[photo]
            shortfall = 1 - np.sign(pull) * (rate * products[photo] + bias)
            objective += max(shortfall, 0.0) + alpha * rate * rate * square / 2
            rate, time = 1 / (alpha * time), time + 1
            if shortfall >= 0:
                square += pull * (2 * products[photo] + pull * gram[photo, photo])
                sums[photo] += pull
                bias += rate * pull
                for other in range(photos):
                    products[other] += pull * gram[photo, other]
        waited = waited + 1 if objective / photos > best - tol else 0
        if waited == PATIENCE:
            break
        order = order[shuffle]
        best = min(best, objective / photos)
    return rate * sums, bias


# Numba compiles on the first call. Made here, it is done once in the warm process, and not in every job.
descend(np.eye(2), np.array([1.0, -1.0]), np.arange(2, dtype=np.intp), 1.0, 1, 0.0)
