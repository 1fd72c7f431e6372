"""Compare the directions of one model's concepts, pair by pair."""

from itertools import combinations
from pathlib import Path

from robust_tcav.core.files import write_json
from robust_tcav.store.packs import Store
from robust_tcav.tcav.similarity import Pool, similarities

Photos = dict[str, list[str]]  # by concept, or by the controls that they are the negatives of


def run(
    output: Path, store: Path, layers: list[str], concepts: Photos, negatives: Photos, control_of: dict[str, str]
) -> None:
    rows = []
    for layer in layers:
        row_store = Store(store).activations(layer)
        pools = {control: Pool(photos, row_store.rows(photos)) for control, photos in negatives.items()}
        cosines = similarities([(row_store.rows(photos), control_of[name]) for name, photos in concepts.items()], pools)
        for (row, first), (column, second) in combinations(enumerate(concepts), 2):
            cosine = float(cosines[row, column])
            shared = len(set(concepts[first]).intersection(concepts[second]))
            rows.append({"concept": first, "other": second, "layer": layer, "cosine": cosine, "shared_photos": shared})
    write_json(output, rows)
