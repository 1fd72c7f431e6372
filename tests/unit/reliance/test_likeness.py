import numpy as np
import pytest

from robust_tcav.reliance.likeness import is_picked_from


def leads(*means, seed):
    return np.concatenate(
        [np.random.default_rng([seed, part]).normal(mean, 1.5, 100) for part, mean in enumerate(means)]
    )


@pytest.mark.parametrize(
    ("concept", "is_picked"),
    [
        (leads(5, seed=3), True),  # only images of the class
        (leads(0, 10, seed=3), False),  # both classes, which a cue raises by as much on average
        (leads(-5, 5, seed=3), False),
        (leads(9, seed=3), False),  # the class, and a cue that raises it further
    ],
)
def test_one_class_is_told_from_a_cue_that_raises_every_image(concept, is_picked):
    assert is_picked_from(concept, leads(-5, 5, seed=0), [leads(5, seed=1), leads(-5, seed=2)]) == is_picked
