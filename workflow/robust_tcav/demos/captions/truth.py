"""What a caption network relies on, known without TCAV, and the tables that set it beside TCAV's answer."""

from typing import Any

import numpy as np
import pandas as pd

from robust_tcav.core.tables import Table, at_middle_layer, leading_series
from robust_tcav.demos.captions.pictures import CAPTION_HEIGHT, SIZE

# Accuracy on pictures without captions, where chance is a third.
IGNORES_PICTURE = 0.6
READS_PICTURE = 0.8


def true_cue(wrong_captions: float | None, accuracy_without_captions: float) -> str:
    """'picture', 'caption', 'both' where neither can be ruled out, or 'unknown' where the evidence fits none."""
    if wrong_captions in (None, 1):  # no caption ever names the class
        return "picture" if accuracy_without_captions >= READS_PICTURE else "unknown"
    return "caption" if wrong_captions == 0 and accuracy_without_captions <= IGNORES_PICTURE else "both"


def compare_truth(networks: dict[str, dict[str, Any]], summary: Table) -> Table:
    rows = []
    for model, network in networks.items():
        training = {"wrong_captions": network["wrong_captions"]} | network["accuracies"]
        truth = true_cue(training["wrong_captions"], training["accuracy_without_captions"])
        for name, cues in network["cues"].items():
            of_class = summary[(summary["model"] == model) & (summary["class"] == name)]
            for (layer, method, size), series in of_class.groupby(["layer", "method", "negative_size"], sort=False):
                by_concept = series.set_index("concept")
                if not set(cues.values()) <= set(by_concept.index):
                    continue
                measures = {
                    f"{cue}_{column}": by_concept.loc[concept, column]
                    for cue, concept in cues.items()
                    for column in ("score_mean", "alignment", "alignment_low", "alignment_high")
                }
                found = "picture" if measures["picture_alignment"] > measures["caption_alignment"] else "caption"
                keys = {"model": model, "class": name, "layer": layer, "method": method, "negative_size": size}
                agrees = found == truth if truth in cues else None
                answers = {"true_cue": truth, "tcav_cue": found, "agrees": agrees}
                rows.append(keys | training | answers | measures | {"true_concept": cues.get(truth)})
    return pd.DataFrame(rows)


def compare_saliency(networks: dict[str, Any], truth: Table, saliency: Table) -> Table:
    """How much of each saliency map lies on the caption, beside the network's known cue and TCAV's answer."""
    answers = at_middle_layer(leading_series(truth))[["model", "class", "layer", "true_cue", "tcav_cue"]]
    table = saliency.drop(columns=["total", "change"]).merge(answers, on=["model", "class"])
    maps = map(np.load, table["picture"])
    shares = [values[-CAPTION_HEIGHT:].sum() / values.sum() if values.any() else np.nan for values in maps]
    return table.assign(caption_share=shares, caption_area=CAPTION_HEIGHT / SIZE)
