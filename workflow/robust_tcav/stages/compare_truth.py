"""Set what each caption network is known to use beside what TCAV says that it uses."""

from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from robust_tcav.captions.truth import true_cue
from robust_tcav.files import read_json
from robust_tcav.tables import read_table, write_table


class TrainedNetwork(BaseModel):
    accuracy_file: Path
    wrong_captions: float | None
    cues: dict[str, dict[str, str]]  # by class: the concepts that stand for its picture and its caption


def run(output: Path, summary_file: Path, networks: dict[str, TrainedNetwork]) -> None:
    summary = read_table(summary_file)
    rows = []
    for model, network in networks.items():
        accuracies = read_json(network.accuracy_file)
        truth = true_cue(network.wrong_captions, accuracies["accuracy_without_captions"])
        training = {"wrong_captions": network.wrong_captions} | accuracies
        for name, cues in network.cues.items():
            own = summary[(summary["model"] == model) & (summary["class"] == name)]
            for (layer, method, size), series in own.groupby(["layer", "method", "negative_size"], sort=False):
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
                rows.append(keys | training | {"true_cue": truth, "tcav_cue": found, "agrees": agrees} | measures)
    write_table(pd.DataFrame(rows), output)
