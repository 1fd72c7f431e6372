from functools import partial
from pathlib import Path

import numpy as np

from robust_tcav.captions import pictures as captions
from robust_tcav.files import staged, write_json
from robust_tcav.lesions import pictures as lesions
from robust_tcav.messages import progress
from robust_tcav.network.caption_network import CaptionNetwork

TEST_PICTURES = 900


def run(
    output: Path,
    name: str,
    wrong_captions: float | None,
    ruler_with_class: float | None,
    pictures: int,
    epochs: int,
    seed: int,
) -> None:
    progress.info("training %s", name)
    rng = np.random.default_rng(seed)
    if ruler_with_class is None:
        draw = partial(captions.draw_labelled, wrong_captions=wrong_captions, rng=rng)
        trial, without_cue = "accuracy_without_captions", partial(draw, wrong_captions=None)
    else:
        draw = partial(lesions.draw_labelled, ruler_with_class=ruler_with_class, rng=rng)
        trial, without_cue = "accuracy_with_random_rulers", partial(draw, ruler_with_class=0.5)
    pixels, labels = draw(pictures)
    network = CaptionNetwork(pixels.shape[1], int(labels.max()) + 1, seed)
    network.train(pixels, labels, epochs)
    accuracies = {
        "accuracy_as_trained": network.accuracy(*draw(TEST_PICTURES)),
        trial: network.accuracy(*without_cue(TEST_PICTURES)),
    }
    with staged(output) as folder:
        write_json(folder / "accuracy.json", accuracies)
        network.save(folder / "network.keras")
