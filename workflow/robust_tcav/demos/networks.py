"""Training a demo's network, and testing it without its cue."""

from functools import partial
from pathlib import Path

import numpy as np

from robust_tcav.backends.keras.small_classifier import SmallClassifier
from robust_tcav.core.files import write_json
from robust_tcav.demos.captions import pictures as captions
from robust_tcav.demos.clinic import lesions

TEST_PICTURES = 900


def train(
    folder: Path, seed: int, pictures: int, epochs: int, wrong_captions: float | None, ruler_with_class: float | None
) -> None:
    rng = np.random.default_rng(seed)
    if ruler_with_class is None:
        draw = partial(captions.draw_labelled, wrong_captions=wrong_captions, rng=rng)
        trial = "accuracy_without_captions"
        without_cue = partial(draw, wrong_captions=None)
    else:
        draw = partial(lesions.draw_labelled, ruler_with_class=ruler_with_class, rng=rng)
        trial = "accuracy_with_random_rulers"
        without_cue = partial(draw, ruler_with_class=0.5)
    pixels, labels = draw(pictures)
    network = SmallClassifier(pixels.shape[1], int(labels.max()) + 1, seed)
    network.train(pixels, labels, epochs)
    accuracies = {
        "accuracy_as_trained": network.accuracy(*draw(TEST_PICTURES)),
        trial: network.accuracy(*without_cue(TEST_PICTURES)),
    }
    write_json(folder / "accuracy.json", accuracies)
    network.save(folder / "network.keras")
