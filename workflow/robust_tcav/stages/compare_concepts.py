"""Compare the directions of one model's concepts, pair by pair."""

from itertools import combinations
from pathlib import Path

from robust_tcav.blocks import mean_and_variance
from robust_tcav.files import write_json
from robust_tcav.scores.similarity import Direction, similarity
from robust_tcav.store import Store


def run(
    output: Path,
    store: Path,
    layers: list[str],
    concepts: dict[str, list[str]],
    negatives: dict[str, list[str]],
    control_of: dict[str, str],
) -> None:
    rows = []
    for layer in layers:
        shelf = Store(store).activations(layer)
        pools = {control: mean_and_variance(shelf.rows(photos)) for control, photos in negatives.items()}
        directions = {}
        for name, photos in concepts.items():
            (mean, _), (centre, variance) = mean_and_variance(shelf.rows(photos)), pools[control_of[name]]
            directions[name] = Direction(mean - centre, frozenset(negatives[control_of[name]]), variance)
        for first, second in combinations(concepts, 2):
            cosine = similarity(directions[first], directions[second])
            shared = len(set(concepts[first]).intersection(concepts[second]))
            rows.append({"concept": first, "other": second, "layer": layer, "cosine": cosine, "shared_photos": shared})
    write_json(output, rows)
