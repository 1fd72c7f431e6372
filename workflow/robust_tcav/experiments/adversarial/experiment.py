from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import NUMBERS, is_predicted, target_of, target_values
from robust_tcav.core.blocks import Floats, Matrix, Pixels, products, row_lengths
from robust_tcav.core.messages import counted, ongoing
from robust_tcav.core.settings import Count
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.adversarial.nudging import nudged
from robust_tcav.experiments.adversarial.rows import ImageRow, NudgeKeys, NudgeRow, SeparationRow
from robust_tcav.experiments.adversarial.separation import FOLDS, auc_row, held_out_realness
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import NOT_PICTURES, ModelData
from robust_tcav.experiments.rows import columns_of, of_class

MEASURES = ("presence", "alignment")
TOGETHER, CONFIDENCE = "all together", "the model's confidence"
MOST_REAL, PICTURED = 200, 4


class Adversarial(PhotoInspection):
    """Nudge other images into a class, and ask whether its concepts tell them from its real images."""

    most_photos: ClassVar = 500
    needs_network: ClassVar = True
    takes_random_photos: ClassVar = True
    tables: ClassVar = {
        "adversarial": columns_of(SeparationRow),
        "adversarial_photos": columns_of(ImageRow),
        "adversarial_nudges": columns_of(NudgeRow),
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
            if not class_cavs:
                continue
            for title, shown in model.sets.items():
                ongoing(f"adversarial: nudging {title} into {name}")
                comparison = Comparison(model, loaded, name, title, class_cavs)
                yield from comparison.rows(shown.photos, self.epsilon, self.steps)


class Nudge(NamedTuple):
    row: NudgeRow
    pixels: Pixels


class Comparison:
    """One class's real images, as far as the model recognises them, beside nudged ones."""

    def __init__(self, model: ModelData, loaded: LoadedModel, name: str, title: str, cavs: list[AveragedCav]) -> None:
        self._model = model
        self._loaded = loaded
        self._name = name
        self._keys = NudgeKeys(set=title, **of_class(name))
        self._label = model.labels[name]
        self._cavs = cavs
        self._data = data = cavs[0].data
        photos = shuffled(data.classes[name].photos, model.seed, "adversarial")
        is_recognised = is_predicted(data.logits(photos), self._label, model.head)
        self._real = [photo for photo, kept in zip(photos, is_recognised, strict=True) if kept][:MOST_REAL]
        self._units = data.design.units(self._real)

    def rows(self, photos: list[str], epsilon: int, steps: int) -> Rows:
        title = self._keys["set"]
        if len(set(self._units)) < FOLDS:
            yield note(f"“{self._name}” was skipped: the model recognises under {FOLDS} of its images or groups.")
            return
        real_log_odds = self._log_odds(self._data.logits(self._real))
        goals = np.resize(real_log_odds, len(photos))  # so that confidence alone gives nothing away
        nudges = list(self._nudges(photos, goals, epsilon, steps))
        taken = [nudge for nudge in nudges if nudge.row["is_taken"]]
        for row, pixels in taken[:PICTURED]:
            row["photo"] = True
            row["picture"] = pixels
        for nudge in nudges:
            yield "adversarial_nudges", nudge.row
        if len(taken) < max(FOLDS, len(nudges) / 2):
            cure = "Raise epsilon or steps." if len(taken) < len(nudges) else "Give more images of other things."
            yield note(f"Of {title}, {counted(len(taken), 'image')} could be nudged into “{self._name}”. {cure}")
        if len(taken) >= FOLDS:
            if short := sum(nudge.row["steps"] == steps for nudge in taken):
                yield note(
                    f"Of {title}, {counted(short, 'image')} ran out of steps before the model was as sure of "
                    f"“{self._name}” as it is for real ones. Compare each AUC with that of its confidence."
                )
            yield from self._compared(taken, real_log_odds)

    def _nudges(self, photos: list[str], goals: Floats, epsilon: int, steps: int) -> Iterator[Nudge]:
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
                row = NudgeRow(
                    **self._keys,
                    sha256=photos[start + number],
                    was=self._model.class_name(logits[number].argmax()),
                    is_taken=bool(is_predicted(result.logits, self._label, head)),
                    steps=result.steps,
                    largest_change=int(abs(result.pixels.astype(int) - pixels[number]).max()),
                    log_odds_before=before,
                    log_odds=after,
                    photo=False,
                    picture=None,
                )
                yield Nudge(row, result.pixels)

    def _compared(self, taken: list[Nudge], real_log_odds: Floats) -> Rows:
        others = [nudge.row["sha256"] for nudge in taken]
        stored = [
            _measured(
                cav,
                self._data.activations(cav.layer, self._real),
                self._data.gradients(cav.layer, self._name, self._real),
            )
            for cav in self._cavs
        ]
        # Each is CAVs × measures × images.
        real = np.array(stored)
        original = self._through_network([*map(self._model.pixels, others)])
        changed = self._through_network([nudge.pixels for nudge in taken])
        log_odds = np.array([nudge.row["log_odds"] for nudge in taken])
        for method in dict.fromkeys(cav.method for cav in self._cavs):
            used = [cav.method == method for cav in self._cavs]
            realness = held_out_realness(np.vstack([*real[used]]).T, np.vstack([*changed[used]]).T, self._units)
            yield "adversarial", self._separation(method, TOGETHER, *realness)
            row = self._separation(method, CONFIDENCE, real_log_odds, log_odds)
            row["real"] = real_log_odds.mean()
            row["nudged"] = log_odds.mean()
            yield "adversarial", row
        for number, cav in enumerate(self._cavs):
            yield from self._cav_rows(cav, others, real[number], original[number], changed[number])

    def _cav_rows(self, cav: AveragedCav, others: list[str], real: Floats, original: Floats, changed: Floats) -> Rows:
        """The values are measures × images. `others` are the nudged images."""
        for place, measure in enumerate(MEASURES):
            row = self._separation(cav.method, measure, real[place], changed[place])
            row["concept"] = cav.concept
            row["layer"] = cav.layer
            row["real"] = real[place].mean()
            row["original"] = original[place].mean()
            row["nudged"] = changed[place].mean()
            if measure == "alignment":
                row["real_score"] = np.mean(real[place] > 0)
                row["nudged_score"] = np.mean(changed[place] > 0)
            yield "adversarial", row
        kinds = [("real", self._real, real), ("original", others, original), ("nudged", others, changed)]
        for kind, photos, values in kinds:
            for photo, (presence, alignment) in zip(photos, values.T, strict=True):
                image = ImageRow(
                    **cav.keys, **self._keys, kind=kind, sha256=photo, presence=presence, alignment=alignment
                )
                yield "adversarial_photos", image

    def _separation(self, method: str, measure: str, real: Floats, changed: Floats) -> SeparationRow:
        """The keys that only some measures have are left empty."""
        return SeparationRow(
            concept=None,
            layer=None,
            method=method,
            **self._keys,
            measure=measure,
            real_photos=len(real),
            nudged_photos=len(changed),
            real=np.nan,
            original=np.nan,
            nudged=np.nan,
            real_score=np.nan,
            nudged_score=np.nan,
            **auc_row(real, changed, len(set(self._units))),
        )

    def _through_network(self, photos: Sequence[Pixels]) -> Floats:
        loaded = self._loaded
        parts = []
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
