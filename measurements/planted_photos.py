"""How often does the report point out three photos of another kind among a concept's fifty?

usage: python measurements/planted_photos.py PHOTOS

PHOTOS holds zebra, random and the folders named below.
"""

import sys
from pathlib import Path

import pandas as pd
from linked_studies import linked, run_study

from robust_tcav.report.experiments import PHOTOS_IN_A_ROW

CONCEPTS = ["striped", "dotted", "forest", "sea"]
STRAYS = ["lion", "horse", "street", "sky", "chequered"]
PLANTED, SIZE = 3, 50


def main(photos: Path) -> None:
    files = {name: sorted((photos / name).iterdir()) for name in CONCEPTS + STRAYS}
    concepts = {
        f"{concept} {stray}": linked(Path("planted", concept, stray), files[concept][: SIZE - PLANTED] + own)
        for place, concept in enumerate(CONCEPTS)
        for stray in STRAYS
        if (own := files[stray][place * PLANTED :][:PLANTED])
    }
    keys = {"concepts": concepts, "negatives": photos / "random", "experiments": ["leave_one_out"]}
    fit = run_study("planted", photos, "leave_one_out_fit", **keys).drop_duplicates(["concept", "file"])
    fit[["folder", "stray"]] = fit["concept"].str.split(expand=True)
    fit["planted"] = fit["file"].str.split().str[0] == fit["stray"]
    fit["flagged"], fit["shown"] = fit["fit"] < 0, fit.groupby("concept")["fit"].rank() <= PHOTOS_IN_A_ROW
    for rows, by in ((fit[fit["planted"]], "stray"), (fit[fit["planted"]], "folder"), (fit[~fit["planted"]], "folder")):
        counts = rows.groupby(["planted", by]).agg(
            photos=("fit", "size"), flagged=("flagged", "sum"), shown=("shown", "sum")
        )
        print(pd.concat([counts, counts.sum().to_frame(("", "all")).T]), end="\n\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
