from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import NUMBERS, is_predicted, target_of, target_values
from robust_tcav.core.blocks import Floats, Matrix, Pixels, products, row_lengths
from robust_tcav.core.messages import counted, ongoing
from robust_tcav.core.settings import Count
from robust_tcav.core.shuffling import shuffled
from robust_tcav.core.tables import Row
from robust_tcav.experiments.adversarial.nudging import nudged
from robust_tcav.experiments.adversarial.separation import FOLDS, auc_row, held_out_realness
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import CAV, PHOTO, PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import NOT_PICTURES, ModelData

MEASURES = ("presence", "alignment")
TOGETHER, CONFIDENCE = "all together", "the model's confidence"
KINDS = ("real", "original", "nudged")
MOST_REAL, PICTURED = 200, 4


class Adversarial(PhotoInspection):
    """Nudge other images into a class, and ask whether its concepts tell them from its real images."""

    most_photos: ClassVar = 500
    needs_network: ClassVar = True
    takes_random_photos: ClassVar = True
    tables: ClassVar = {
        "adversarial": [
            *(*CAV, "set", "class", "measure", "real_photos", "nudged_photos", *KINDS),
            *("real_score", "nudged_score", "auc", "auc_low", "auc_high"),
        ],
        "adversarial_photos": [*CAV, "set", "class", "kind", *PHOTO, *MEASURES],
        "adversarial_nudges": [
            *("model", "set", "class", *PHOTO, "was", "is_taken", "steps", "largest_change"),
            *("log_odds_before", "log_odds", "photo", "picture"),
        ],
    }

    count: Count = 30
    epsilon: Annotated[int, Field(ge=1, le=255)] = 8
    steps: Annotated[int, Field(ge=1, le=10_000)] = 40

    def spare_needed(self, sets: int, sizes: list[int]) -> int:
        return self.count

    def run(self, model: ModelData) -> Rows:
        if model.head in NUMBERS:
            yield note("Skipped a model that predicts a number or segments: it has no class to nudge images into.")
            return
        if not model.takes_plain_pictures:
            yield note(NOT_PICTURES)
            return
        loaded = model.load()
        cavs = [cav for layer in model.layers for cav in model.cavs(layer)]
        for cav in (cav for cav in cavs if cav.gap <= 0):
            yield note(f"“{cav.concept}” was skipped at {cav.layer}: its CAV by {cav.method} points away from it.")
        for name in model.labels:
            class_cavs = [cav for cav in cavs if name in cav.classes and cav.gap > 0]
            for title, shown in model.sets.items() if class_cavs else ():
                ongoing(f"adversarial: nudging {title} into {name}")
                rows = Comparison(model, loaded, name, class_cavs).rows(title, shown.photos, self.epsilon, self.steps)
                yield from ((table, row | {"set": title, "class": name}) for table, row in rows)


class Comparison:
    """One class's real images, as far as the model recognises them, beside nudged ones."""

    def __init__(self, model: ModelData, loaded: LoadedModel, name: str, cavs: list[AveragedCav]) -> None:
        self._model = model
        self._loaded = loaded
        self._name = name
        self._label = model.labels[name]
        self._cavs = cavs
        self._data = data = cavs[0].data
        photos = shuffled(data.classes[name].photos, model.seed, "adversarial")
        is_recognised = is_predicted(data.logits(photos), self._label, model.head)
        self._real = [photo for photo, kept in zip(photos, is_recognised, strict=True) if kept][:MOST_REAL]
        self._units = data.design.units(self._real)

    def rows(self, title: str, photos: list[str], epsilon: int, steps: int) -> Rows:
        if len(set(self._units)) < FOLDS:
            yield note(f"“{self._name}” was skipped: the model recognises under {FOLDS} of its images or groups.")
            return
        real_log_odds = self._log_odds(self._data.logits(self._real))
        goals = np.resize(real_log_odds, len(photos))  # so that confidence alone gives nothing away
        nudges = list(self._nudges(photos, goals, epsilon, steps))
        taken: list[Row] = []
        for row, pixels in nudges:
            is_pictured = row["is_taken"] and len(taken) < PICTURED
            yield "adversarial_nudges", row | ({"photo": True, "picture": pixels} if is_pictured else {})
            taken += [row | {"pixels": pixels}] * row["is_taken"]
        if len(taken) < max(FOLDS, len(nudges) / 2):
            cure = "Raise epsilon or steps." if len(taken) < len(nudges) else "Give more images of other things."
            yield note(f"Of {title}, {counted(len(taken), 'image')} could be nudged into “{self._name}”. {cure}")
        if len(taken) >= FOLDS:
            if short := sum(row["steps"] == steps for row in taken):
                yield note(
                    f"Of {title}, {counted(short, 'image')} ran out of steps before the model was as sure of "
                    f"“{self._name}” as it is for real ones. Compare each AUC with that of its confidence."
                )
            yield from self._compared(taken, real_log_odds)

    def _nudges(self, photos: list[str], goals: Floats, epsilon: int, steps: int) -> Iterator[tuple[Row, Pixels]]:
        """Images that the model already takes for the class are left out."""
        loaded = self._loaded
        head = self._model.head
        size = self._loaded.batch_size()
        for start in range(0, len(photos), size):
            pixels = np.stack([*map(self._model.pixels, photos[start : start + size])])
            logits = loaded.logits(loaded.preprocess(pixels)).astype(np.float64)
            others = np.flatnonzero(~is_predicted(logits, self._label, head))
            results = nudged(loaded, pixels[others], self._label, goals[start + others], epsilon, steps)
            for number, result in zip(others, results, strict=True):
                before, after = self._log_odds(np.stack([logits[number], result.logits]))
                row: Row = {"sha256": photos[start + number], "was": self._model.class_name(logits[number].argmax())}
                row |= {"is_taken": bool(is_predicted(result.logits, self._label, head)), "steps": result.steps}
                row |= {"largest_change": int(abs(result.pixels.astype(int) - pixels[number]).max())}
                row |= {"log_odds_before": before, "log_odds": after}
                yield row, result.pixels

    def _compared(self, taken: list[Row], real_log_odds: Floats) -> Rows:
        others = [row["sha256"] for row in taken]
        cases = len(set(self._units))
        stored = [
            _measured(
                cav,
                self._data.activations(cav.layer, self._real),
                self._data.gradients(cav.layer, self._name, self._real),
            )
            for cav in self._cavs
        ]
        values = {  # each is CAVs × measures × images
            "real": np.array(stored),
            "original": self._through_network([*map(self._model.pixels, others)]),
            "nudged": self._through_network([row["pixels"] for row in taken]),
        }
        counts = {"real_photos": len(self._real), "nudged_photos": len(taken)}
        for method in dict.fromkeys(cav.method for cav in self._cavs):
            used = [cav.method == method for cav in self._cavs]
            real, fake = (np.vstack([*values[kind][used]]).T for kind in ("real", "nudged"))
            keys = counts | {"method": method}
            realness = held_out_realness(real, fake, self._units)
            yield "adversarial", keys | {"measure": TOGETHER} | auc_row(*realness, cases)
            log_odds = np.array([row["log_odds"] for row in taken])
            means = {"real": real_log_odds.mean(), "nudged": log_odds.mean()}
            yield "adversarial", keys | {"measure": CONFIDENCE} | means | auc_row(real_log_odds, log_odds, cases)
        for number, cav in enumerate(self._cavs):
            for place, measure in enumerate(MEASURES):
                by_kind = {kind: values[kind][number, place] for kind in KINDS}
                row = (
                    cav.keys
                    | counts
                    | {"measure": measure}
                    | {kind: values_of_kind.mean() for kind, values_of_kind in by_kind.items()}
                )
                row |= {
                    f"{kind}_score": np.mean(by_kind[kind] > 0) for kind in ("real", "nudged") if measure == "alignment"
                }
                yield "adversarial", row | auc_row(by_kind["real"], by_kind["nudged"], cases)
            for kind in KINDS:
                for photo, by_kind in zip(
                    self._real if kind == "real" else others, values[kind][number].T, strict=True
                ):
                    row = {"kind": kind, "sha256": photo} | dict(zip(MEASURES, by_kind, strict=True))
                    yield "adversarial_photos", cav.keys | row

    def _through_network(self, photos: Sequence[Pixels]) -> Floats:
        loaded, parts = self._loaded, []
        for start in range(0, len(photos), loaded.batch_size()):
            inputs = loaded.preprocess(np.stack(photos[start : start + loaded.batch_size()]))
            labels = np.full((len(inputs), 1), self._label, np.int32)
            activations, [gradients], _ = loaded.run(
                inputs, self._model.layers, labels, target_of(self._model.gradient)
            )
            rows = [
                {layer: array.reshape(len(inputs), -1) for layer, array in by_layer_name.items()}
                for by_layer_name in (activations, gradients)
            ]
            parts.append([_measured(cav, rows[0][cav.layer], rows[1][cav.layer]) for cav in self._cavs])
        return np.concatenate(parts, axis=2)

    def _log_odds(self, logits: Floats) -> Floats:
        return target_values(logits, self._label, "log_odds", self._model.head)


def _measured(cav: AveragedCav, activations: Matrix, gradients: Matrix) -> Floats:
    """Presence is 0 at the negatives' mean and 1 at the concept's. Alignment is the gradient's cosine with the CAV."""
    along, slopes = (products(array, cav.vector[None])[:, 0] for array in (activations, gradients))
    lengths = row_lengths(gradients)
    cosines = np.divide(slopes, lengths, out=np.zeros_like(slopes), where=lengths > 0)
    return np.stack([(along - cav.negative_mean @ cav.vector) / cav.gap, cosines])
