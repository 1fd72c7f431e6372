from pathlib import Path

import pandas as pd
from PIL import Image

from robust_tcav.files import staged
from robust_tcav.lesions.clinic import FILE, TABLE, draw_records


def run(output: Path, patients: int, photos_each: int, seed: int) -> None:
    rows = []
    with staged(output) as folder:
        (folder / FILE).parent.mkdir(parents=True)
        for row, pixels in draw_records(patients, photos_each, seed):
            Image.fromarray(pixels).save(folder / FILE.format_map(row))
            rows.append(row)
        pd.DataFrame(rows).to_csv(folder / TABLE, index=False)
