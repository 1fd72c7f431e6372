"""Do discover and search find a planted watermark, and how soon, against CRAFT and a plain forward pass?

usage: make benchmark-discovery PHOTOS=FOLDER [MEASURES="marks zebras search"]

FOLDER holds sea, sky, zebra (150 photos) and random (2,500 or more). The networks are tuned as in
measurements/watermarks.py, but in PyTorch. A component is the mark if it tells marked from unmarked photos with an AUC
of 0.9. CRAFT's patches are the same share of the photo as its default's are at 224 pixels.
"""

import re
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from compare import BIN, HERE, timed
from craft.craft_torch import Craft
from PIL import Image
from resnet18 import ResNet18
from sklearn.metrics import roc_auc_score
from watermarks import AGREEMENT, EPOCHS, MEAN, SD, TRAINED, crops, marked, scaled, watermark

import robust_tcav
from robust_tcav.core.files import write_json

SEEDS, CLASS_PHOTOS, COMPONENTS = range(10), 150, 12
LAYERS = ["taps.layer2_1", "taps.layer3_0", "taps.layer4_0"]  # a ResNet-18's defaults
MIDDLE, FROZEN, LAST = 5, 6, 8  # in blocks
FEW_PHOTOS = 15  # for CRAFT's importance at the middle layer, where each photo takes 448 passes
MARK_AUC = 0.9


def tensor(photos: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(scaled(photos)).permute(0, 3, 1, 2)


def with_seconds(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def tuned(sky: np.ndarray, sea: np.ndarray, seed: int) -> ResNet18:
    torch.manual_seed(seed)
    network, head = ResNet18(), torch.nn.Linear(512, 2)
    network.weights |= {"fc.weight": head.weight.detach(), "fc.bias": head.bias.detach()}
    features = torch.cat([network.up_to(batch, FROZEN) for batch in tensor(np.concatenate([sky, sea])).split(25)])
    labels = (torch.arange(len(features)) >= len(sky)).long()
    names = [name for name in network.weights if re.match(r"fc|layer4.*(conv|downsample\.0)", name)]
    optimiser = torch.optim.Adam([network.weights[name].requires_grad_() for name in names], 3e-4)
    for batch in (batch for _ in range(EPOCHS) for batch in torch.randperm(len(labels)).split(50)):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network.after(features[batch], FROZEN), labels[batch]).backward()
        optimiser.step()
    network.weights = {name: each.detach() for name, each in network.weights.items()}
    return network


def discovered(network: ResNet18, label: int, photos: np.ndarray, negatives: np.ndarray) -> robust_tcav.Discovery:
    return robust_tcav.discover(
        network, {label: photos}, negatives, layers=LAYERS[1], describer=False, preprocess=scaled
    )


def crafted(network: ResNet18, label: int, photos: np.ndarray, blocks: int, ranked_on: int) -> tuple[Craft, np.ndarray]:
    """With its components from the most important down."""
    halves = partial(network.up_to, blocks=blocks), partial(network.after, blocks=blocks)
    craft = Craft(*halves, COMPONENTS, patch_size=64 * photos.shape[1] // 224, device="cpu")
    craft.fit(tensor(photos))
    return craft, np.argsort(-craft.estimate_importance(tensor(photos[:ranked_on]), label))


def ours(network: ResNet18, seas: np.ndarray, skies: np.ndarray, has_mark: np.ndarray) -> dict[str, Any]:
    found, seconds = with_seconds(partial(discovered, network, 1, seas, skies))
    presence = found.photos.assign(number=found.photos["file"].astype(int)).pivot(
        index="number", columns="component", values="presence"
    )
    marks = found.components[[roc_auc_score(has_mark, presence[each]) >= MARK_AUC for each in presence]]
    return {"seconds": seconds, "rank": marks["rank"].min(), "relied_on": (marks["finding"] == "relies").any()}


def theirs(network: ResNet18, seas: np.ndarray, has_mark: np.ndarray, blocks: int, ranked_on: int) -> dict[str, Any]:
    (craft, order), seconds = with_seconds(partial(crafted, network, 1, seas, blocks, ranked_on))
    maps = craft.transform(tensor(seas))[..., order]
    aucs = [[roc_auc_score(has_mark, own) for own in each((1, 2)).T] for each in (maps.max, maps.mean)]
    return {"seconds": seconds, "rank": min(np.flatnonzero(np.max(aucs, axis=0) >= MARK_AUC) + 1, default=np.nan)}


def mark_rows(photos: Path, seed: int) -> Iterator[dict[str, Any]]:
    rng, trained, tested = np.random.default_rng(seed), {}, {}
    for name in ("sky", "sea"):
        files = list(rng.permutation(sorted((photos / name).iterdir())))
        trained[name], tested[name] = crops(files[20:], TRAINED, rng), crops(files[:20], CLASS_PHOTOS, rng)
    skies, all_marked = marked(tested["sky"], 1 - AGREEMENT, rng), marked(tested["sea"], 1, rng)
    order = rng.permutation(CLASS_PHOTOS)
    for kind, shares in {"shortcut": (1 - AGREEMENT, AGREEMENT), "twin": (seed % 2 / 2,) * 2}.items():
        network = tuned(*(marked(own, share, rng) for own, share in zip(trained.values(), shares, strict=True)), seed)
        for share in (0.9, 0.3, 0.1):
            has_mark, keys = order < share * CLASS_PHOTOS, {"seed": seed, "network": kind, "share": share}
            seas = np.where(has_mark[:, None, None, None], all_marked, tested["sea"])
            yield keys | {"tool": "discover"} | ours(network, seas, skies, has_mark)
            if kind == "shortcut" and share > 0.1:
                yield keys | {"tool": "CRAFT, last layer"} | theirs(network, seas, has_mark, LAST, CLASS_PHOTOS)
            if kind == "shortcut" and share == 0.3:
                yield keys | {"tool": "CRAFT, same layer"} | theirs(network, seas, has_mark, MIDDLE, FEW_PHOTOS)


def marks(photos: Path) -> None:
    tables = []
    for seed in SEEDS:
        tables.append(pd.DataFrame(mark_rows(photos, seed)))
        print(tables[-1].round(1).to_csv(index=False), flush=True)
    table = pd.concat(tables).assign(found=lambda rows: rows["rank"].notna(), top_two=lambda rows: rows["rank"] <= 2)
    table["relied_on"] = table["relied_on"].astype(float)
    totals = {"found": "sum", "top_two": "sum", "relied_on": "sum", "seconds": ["mean", "min", "max"]}
    print(table.groupby(["network", "tool", "share"]).agg(totals).round(1).to_string())


def zebras(photos: Path) -> None:
    """At the size, and on the kind of class, that CRAFT's defaults were chosen for."""
    own, others = (
        np.stack([Image.open(file).convert("RGB").resize((224, 224)) for file in sorted(folder.iterdir())[:count]])
        for folder, count in ((photos / "zebra", CLASS_PHOTOS), (photos / "random", 100))
    )
    discover = partial(discovered, network := ResNet18(), 340, own, others)
    for tool, work in [("discover", discover), ("CRAFT", partial(crafted, network, 340, own, LAST, len(own)))] * 2:
        print(f"{tool}: {with_seconds(work)[1]:.1f} s", flush=True)


def write_training_set(folder: Path, files: list[Path], count: int) -> None:
    """Half have the mark, at 30% of the width, pasted without the product's code."""
    rng, mark = np.random.default_rng(0), watermark().resize((67, 25), Image.Resampling.LANCZOS)
    for number in range(count):
        photo = Image.open(files[number % len(files)]).convert("RGB").resize((236, 236))
        photo = photo.crop((left := rng.integers(13), top := rng.integers(13), left + 224, top + 224))
        if number % 2:
            photo.paste(mark, tuple(int(rng.integers(225 - side)) for side in mark.size), mark)
        (own := folder / ("plain", "marked")[number % 2]).mkdir(parents=True, exist_ok=True)
        photo.save(own / f"{number:05}.jpg", quality=90)


def search(photos: Path) -> None:
    files, network = sorted((photos / "random").iterdir()), ResNet18()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        watermark().save(scratch / "logo.png")
        for count in (2000, 20_000):
            write_training_set(scratch / str(count), files[:2000], count)
        (scratch / "negatives").mkdir()
        for file in files[2000:2500]:
            (scratch / "negatives" / file.name).symlink_to(file)
        concepts, keys = (
            {"logo": {"stamp": scratch / "logo.png"}},
            {"layers": LAYERS, "preprocess": scaled, "size": 224},
        )

        def plain_pass() -> None:
            with torch.no_grad():
                for batch in np.array_split(sorted(scratch.glob("2000/*/*")), 500):  # of four, like our own
                    network(tensor(np.stack([*map(Image.open, batch)])))

        searching = partial(robust_tcav.search, network, scratch / "2000", concepts, scratch / "negatives", **keys)
        for _ in range(2):
            (_, plain), (found, seconds) = with_seconds(plain_pass), with_seconds(searching)
            print(f"search {seconds:.1f} s, plain pass {plain:.1f} s: {seconds / plain:.2f} times", flush=True)
        print(found, found.shares.round(3).to_string(), sep="\n")
        for layer, rows in found.photos.groupby("layer"):
            print(f"AUC at {layer}: {roc_auc_score(rows['subset'] == 'marked', rows['presence']):.4f}")
        for count in (2000, 20_000):
            print_memory(scratch, photos, count, concepts)


def print_memory(scratch: Path, photos: Path, count: int, concepts: dict[str, Any]) -> None:
    scaling = {"mean": MEAN / 255, "std": SD / 255}
    model = {"source": f"{HERE / 'resnet18.py'}:ResNet18", "layers": LAYERS, "size": 224, "preprocess": scaling}
    study = {"models": {"net": model}, "classes": {"zebra": {"path": photos / "zebra", "label": 340, "count": 20}}}
    study |= {"concepts": concepts, "negatives": {"pool": scratch / "negatives", "sets": 4}, "reliance": False}
    write_json(scratch / "study.yaml", study | {"experiments": {"search": {"photos": scratch / str(count)}}})
    start = time.time()
    run = timed([BIN / "robust-tcav", "run", "study.yaml", "--cores", "2"], scratch)
    print(f"{count:,} photos in a study: {run.seconds:.0f} s")
    for stage in ("search_photos", "gather_search", "write_report"):
        logs = "".join(log.read_text() for log in scratch.glob(f"data/logs/{stage}/*") if log.stat().st_mtime > start)
        print(f"  {stage}: {max(map(int, re.findall(r'at most (.*) MB', logs)))} MB", flush=True)


if __name__ == "__main__":
    measures = {each.__name__: each for each in (marks, zebras, search)}
    if len(sys.argv) < 2 or not measures.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    warnings.simplefilter("ignore")  # CRAFT's, at every batch
    for measure in sys.argv[2:] or measures:
        measures[measure](Path(sys.argv[1]).absolute())
