from pathlib import Path

import numpy as np

from robust_tcav.captions.pictures import CLASSES, SIZE, draw_labelled
from robust_tcav.files import staged, write_json
from robust_tcav.messages import progress
from robust_tcav.network.caption_network import CaptionNetwork

TEST_PICTURES = 900


def run(output: Path, name: str, wrong_captions: float | None, pictures: int, epochs: int, seed: int) -> None:
    progress.info("training %s", name)
    rng = np.random.default_rng(seed)
    network = CaptionNetwork(SIZE, len(CLASSES), seed)
    network.train(*draw_labelled(pictures, wrong_captions, rng), epochs)
    accuracies = {
        "accuracy_as_trained": network.accuracy(*draw_labelled(TEST_PICTURES, wrong_captions, rng)),
        "accuracy_without_captions": network.accuracy(*draw_labelled(TEST_PICTURES, None, rng)),
    }
    with staged(output) as folder:
        write_json(folder / "accuracy.json", accuracies)
        network.save(folder / "network.keras")
