"""Measure how much of each saliency map lies on the caption, beside the network's known cue and TCAV's answer."""

from pathlib import Path

import numpy as np

from robust_tcav.captions.pictures import CAPTION_HEIGHT, SIZE
from robust_tcav.tables import leading_series, read_table, write_table


def run(output: Path, truth_file: Path, saliency_file: Path) -> None:
    truth = leading_series(read_table(truth_file))
    middle = truth.groupby("model")["layer"].transform(lambda layers: layers.unique()[layers.nunique() // 2])
    answers = truth.loc[truth["layer"] == middle, ["model", "class", "layer", "true_cue", "tcav_cue"]]
    table = read_table(saliency_file).drop(columns=["total", "change"]).merge(answers, on=["model", "class"])
    maps = [np.load(saliency_file.parents[1] / picture) for picture in table["picture"]]
    shares = [values[-CAPTION_HEIGHT:].sum() / values.sum() if values.any() else np.nan for values in maps]
    write_table(table.assign(caption_share=shares, caption_area=CAPTION_HEIGHT / SIZE), output)
