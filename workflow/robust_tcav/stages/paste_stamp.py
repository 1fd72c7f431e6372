"""The direct test of a stamp: paste it on photos of other classes, and see how many the model takes for each class."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.network_files import NetworkFiles
from robust_tcav.core.blocks import Floats
from robust_tcav.core.files import write_json
from robust_tcav.scores.columns import Row
from robust_tcav.scores.design import Design
from robust_tcav.scores.outputs import NUMBERS, is_predicted, target_values
from robust_tcav.scores.resampling import mean_interval
from robust_tcav.store.extraction import PixelsOf, prepared


class StampTest(BaseModel):
    stamped: dict[str, str]  # by photo
    classes: dict[str, tuple[int, list[str]]]  # each one's label, and the photos that are not of it
    design: Design
    seed: int

    def rows(self, model: LoadedModel, pixels: PixelsOf) -> Iterator[Row]:
        head, row_of = model.info.head, {photo: row for row, photo in enumerate(self.stamped)}
        # The stamped ones come first: a stamp that does not fit is then refused at once.
        after, before = (logits_of(model, list(photos), pixels) for photos in (self.stamped.values(), self.stamped))
        has_output = ~np.isnan(before + after)
        for name, (label, photos) in self.classes.items():
            # A segmentation has an output only where it finds the class.
            photos = [photo for photo in photos if has_output[row_of[photo], label]]
            if not photos:
                yield {"class": name, "photos": 0}
                continue
            both = np.stack([before, after])[:, [row_of[photo] for photo in photos]]
            log_odds, taken = target_values(both, label, "log_odds", head), is_predicted(both, label, head).astype(int)
            changes = {"log_odds_change": log_odds[1] - log_odds[0]}
            row: Row = {"class": name, "photos": len(photos)}
            if head not in NUMBERS:
                row |= {"taken_before": taken[0].sum(), "taken_after": taken[1].sum()}
                changes["taken_change"] = taken[1] - taken[0]
            for key, values in changes.items():
                low, high = mean_interval(values, photos, self.design, self.seed)
                row |= {key: values.mean(), f"{key}_low": low, f"{key}_high": high}
            yield row


def logits_of(model: LoadedModel, photos: list[str], pixels: PixelsOf) -> Floats:
    batches = [photos[start : start + model.batch_size()] for start in range(0, len(photos), model.batch_size())]
    return np.concatenate([model.logits(inputs) for _, inputs in prepared(model, batches, pixels)], dtype=np.float64)


def run(output: Path, model_key: str, test: StampTest, network: NetworkFiles) -> None:
    model = network.load(model_key)
    write_json(output, list(test.rows(model, partial(network.pixels, framing=model.framing))))
