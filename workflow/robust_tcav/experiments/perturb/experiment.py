from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from robust_tcav.backends.loaded import LoadedModel
from robust_tcav.backends.outputs import NUMBERS, is_predicted, output_values
from robust_tcav.core.blocks import Floats, gram, mean_and_variance
from robust_tcav.core.messages import counted, ongoing
from robust_tcav.core.settings import Count, as_list
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.averaged_cav import AveragedCav, random_cavs
from robust_tcav.experiments.base import PhotoInspection, Rows, note
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.perturb.rows import (
    ImageRow,
    LimitRow,
    PathRow,
    PushKeys,
    SummaryRow,
    TakeoverRow,
    WinnerRow,
)
from robust_tcav.experiments.rows import columns_of, of_class
from robust_tcav.experiments.shared.planes import components, principal_plane

LIMIT_STEPS = [0.1, 0.01, 0.001]  # smaller ones drown in the rounding of float32
NEGATIVES_IN_VIEW = 50
Alpha = Annotated[float, Field(gt=0, le=1000)]


class Perturb(PhotoInspection):
    """Push activations along a CAV, and run the rest of the network. α is in units of the negatives' spread."""

    most_photos: ClassVar = 1000
    needs_network: ClassVar = True
    needs_gradients: ClassVar = True
    tables: ClassVar = {
        "perturb": columns_of(ImageRow),
        "perturb_summary": columns_of(SummaryRow),
        "perturb_takeover": columns_of(TakeoverRow),
        "perturb_winner": columns_of(WinnerRow),
        "perturb_path": columns_of(PathRow),
        "perturb_limit": columns_of(LimitRow),
    }

    count: Count = 20
    alphas: Annotated[list[Alpha], Field(min_length=1, max_length=100), BeforeValidator(as_list)] = Field(
        default_factory=lambda: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1]
    )
    random_cavs: Annotated[int, Field(ge=0, le=100)] = 1

    def run(self, model: ModelData) -> Rows:
        if model.head in NUMBERS:
            yield note("Skipped a model that predicts a number or segments: it has no class that could take over.")
            return
        loaded = model.load()
        alphas = np.array(sorted({0.0, *self.alphas}))
        for data in model.concept_data:
            sets = len(data.negatives[max(data.negatives)]) if data.control_file else 0
            if sets < self.random_cavs:
                yield note(
                    f"The negatives “{data.control}” give {counted(sets, 'random CAV')}, not {self.random_cavs}: each "
                    "is one negative set against the next. Add negative sets, or lower random_cavs."
                )
            for layer in model.layers:
                ongoing(f"perturb: pushing at {layer}")
                unit = np.sqrt(mean_and_variance(data.activations(layer, data.pooled_negatives()))[1])
                if not unit:
                    yield note(f"Skipped {layer}: the negatives do not vary there, so α has no scale.")
                    continue
                controls = [
                    cav for method in data.methods for cav in random_cavs(data, layer, method, self.random_cavs)
                ]
                for cav in [*model.cavs(layer, [data]), *controls]:
                    for name, photos, classes in model.asked(cav):
                        yield from Push(model, cav, unit, name, photos).rows(loaded, alphas, classes)


@dataclass(frozen=True)
class Push:
    """One set of images along one CAV."""

    model: ModelData
    cav: AveragedCav
    unit: float
    name: str
    photos: list[str]

    @property
    def keys(self) -> PushKeys:
        return PushKeys(**self.cav.keys, is_control=self.cav.is_control, control=self.cav.data.control, set=self.name)

    def rows(self, loaded: LoadedModel, alphas: Floats, classes: list[str]) -> Rows:
        steps = np.array([*alphas, *([] if self.cav.is_control else LIMIT_STEPS)])
        logits = np.stack([self._logits(loaded, photo, steps) for photo in self.photos])  # images × steps × classes
        swept = logits[:, : len(alphas)]
        yield from self._takeover(swept, alphas)
        for name in classes:
            yield from self._curves(swept, alphas, name)
        if not self.cav.is_control:
            yield from (("perturb_path", row) for row in self._path(alphas))
            for name in classes:
                yield from self._limit(logits[:, [0, *range(len(alphas), len(steps))]], name)

    def _logits(self, loaded: LoadedModel, photo: str, steps: Floats) -> Floats:
        start = self.cav.data.activations(self.cav.layer, [photo])[:, :]
        inputs = loaded.preprocess(self.model.pixels(photo)[None])
        parts = []
        for batch in np.array_split(steps, -(-len(steps) // 16)):
            pushed = (start + np.outer(batch * self.unit, self.cav.vector)).astype(np.float32)
            parts.append(loaded.continue_from(self.cav.layer, pushed, inputs.repeat(len(batch), axis=0)))
        return np.concatenate(parts)

    def _curves(self, logits: Floats, alphas: Floats, name: str) -> Rows:
        label = self.model.labels[name]
        probabilities = output_values(logits, label, "probability", self.model.head)
        predicted = logits.argmax(axis=2)
        shares = is_predicted(logits, label, self.model.head).mean(axis=0)
        for step, alpha in enumerate(alphas):
            mean = probabilities[:, step].mean()
            summary = SummaryRow(**self.keys, **of_class(name), alpha=alpha, probability=mean, share=shares[step])
            yield "perturb_summary", summary
            for photo, probability, top in zip(self.photos, probabilities[:, step], predicted[:, step], strict=True):
                row = ImageRow(
                    **self.keys,
                    **of_class(name),
                    sha256=photo,
                    alpha=alpha,
                    probability=probability,
                    predicted=self.model.class_name(top),
                )
                yield "perturb", row

    def _takeover(self, logits: Floats, alphas: Floats) -> Rows:
        predicted = logits.argmax(axis=2)
        [(winner, taken)] = Counter(predicted[:, -1].tolist()).most_common(1)
        name = self.model.class_name(winner)
        crossings = takeover_alphas(logits, winner, alphas)
        takeover = TakeoverRow(
            **self.keys,
            unit=self.unit,
            concept_alpha=self.cav.gap / self.unit,
            alpha=alphas[-1],
            photos=len(logits),
            winner=name,
            already=int(np.sum(predicted[:, 0] == winner)),
            taken=taken,
            mean_alpha=float(np.mean(crossings)) if crossings else np.nan,
        )
        yield "perturb_takeover", takeover
        winning = output_values(logits, winner, "probability", self.model.head).mean(axis=0)
        first = np.mean(
            [
                output_values(path_logits, path_logits[0].argmax(), "probability", self.model.head)
                for path_logits in logits
            ],
            axis=0,
        )
        for alpha, new, old in zip(alphas, winning, first, strict=True):
            row = WinnerRow(**self.keys, winner=name, alpha=alpha, winner_probability=new, first_probability=old)
            yield "perturb_winner", row

    def _limit(self, logits: Floats, name: str) -> Rows:
        """`logits` are at α = 0, and then at the limit's steps."""
        outputs = output_values(logits, self.model.labels[name], self.model.gradient, self.model.head)
        slopes = (outputs[:, 1:] - outputs[:, :1]) / (np.array(LIMIT_STEPS) * self.unit)
        sensitivities = self.cav.data.sensitivities(self.cav.layer, name, self.photos, self.cav.vector)
        for photo, image_slopes, sensitivity in zip(self.photos, slopes, sensitivities, strict=True):
            for alpha, slope in zip(LIMIT_STEPS, image_slopes, strict=True):
                row = LimitRow(
                    **self.cav.keys,
                    set=self.name,
                    **of_class(name),
                    sha256=photo,
                    alpha=alpha,
                    slope=slope,
                    sensitivity=sensitivity,
                )
                yield "perturb_limit", row

    def _path(self, alphas: Floats) -> Iterator[PathRow]:
        data = self.cav.data
        layer = self.cav.layer
        negatives = shuffled(data.pooled_negatives(), self.model.seed, "embedding")[:NEGATIVES_IN_VIEW]
        roles = dict.fromkeys(data.concepts[self.cav.concept], "concept") | dict.fromkeys(negatives, "negative")
        activations = data.activations(layer, list(roles))
        plane = principal_plane(activations, components(gram(activations)))
        for (photo, role), (x, y) in zip(roles.items(), plane.place(activations), strict=True):
            yield PathRow(**self.cav.keys, set=self.name, role=role, sha256=photo, alpha=np.nan, x=x, y=y)
        step = plane.axes @ self.cav.vector * self.unit
        for photo, start in zip(self.photos, plane.place(data.activations(layer, self.photos)), strict=True):
            for alpha in alphas:
                x, y = start + alpha * step
                yield PathRow(**self.cav.keys, set=self.name, role="pushed", sha256=photo, alpha=alpha, x=x, y=y)


def takeover_alphas(logits: Floats, winner: int, alphas: Floats) -> list[float]:
    """For each image that turns into the winner, the α from which it stays so, interpolated on the winner's lead."""
    leads = logits[..., winner] - np.delete(logits, winner, axis=2).max(axis=2)
    crossings = []
    for lead in leads[(leads[:, 0] <= 0) & (leads[:, -1] > 0)]:
        last = np.flatnonzero(lead <= 0)[-1]
        crossings.append(float(np.interp(0, lead[last : last + 2], alphas[last : last + 2])))
    return crossings
