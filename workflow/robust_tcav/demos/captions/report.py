import math
from typing import Any

import numpy as np
from PIL import Image

from robust_tcav.core.tables import Table, Tables, leading_series
from robust_tcav.demos.base import DemoReport
from robust_tcav.demos.captions.pictures import draw_labelled
from robust_tcav.steps.section import FigureInfo


def _example_pictures(wrong_captions: float) -> Image.Image:
    pictures, _ = draw_labelled(6, None if math.isnan(wrong_captions) else wrong_captions, np.random.default_rng(0))
    spaced = np.pad(pictures, [(0, 0), (0, 0), (0, 3), (0, 0)], constant_values=255)
    return Image.fromarray(np.hstack(list(spaced)))


def _findings(tables: Tables) -> dict[str, Any] | None:
    if "caption_truth" not in tables:
        return None
    table = leading_series(tables["caption_truth"])
    networks = []
    for _, rows in table.groupby("model", sort=False):
        by_layer = {
            layer: {"cues": part["tcav_cue"].value_counts().to_dict(), "missed": bool(part["agrees"].eq(False).any())}
            for layer, part in rows.groupby("layer", sort=False)
        }
        network = rows.iloc[0].to_dict()
        networks.append(network | {"layers": by_layer, "examples": _example_pictures(network["wrong_captions"])})
    clear = table["agrees"].dropna()
    counts = {"right": int(clear.sum()), "of": len(clear), "by_reliance": _first_by_reliance(table, tables)}
    return {"networks": networks, "layers": list(table["layer"].unique())} | counts


def _first_by_reliance(truth: Table, tables: Tables) -> list[bool]:
    """For each class of a network whose cue is known: whether the ranking starts with that cue."""
    if "ranking" not in tables:
        return []
    known = truth[["model", "class", "true_concept"]].dropna().drop_duplicates()
    first = known.merge(tables["ranking"].query("rank == 1"))
    return list(first["concept"] == first["true_concept"])


_FIGURES = {
    "caption_truth": FigureInfo(
        "Picture or caption?",
        "The alignment of each class's own picture and caption, with its 95% interval. TCAV is right where the cue "
        "that the network is known to use lies further to the right.",
        section="truth",
    ),
    "caption_saliency": FigureInfo(
        "Saliency maps beside the truth and TCAV's answer",
        "Could you tell from the maps alone which cue a network uses? The caption takes a quarter of each picture, so "
        "a map that lies evenly has 25% on it. Under each picture is the cue that TCAV ranks first for its class.",
        has_photos=True,
        section="saliency",
    ),
}
REPORT = DemoReport(_FIGURES, _findings)
