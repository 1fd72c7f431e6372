from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field

from robust_tcav import blocks
from robust_tcav.blocks import Floats
from robust_tcav.experiments.consensus import Consensus, random_cavs
from robust_tcav.experiments.experiment import Row, Rows, note
from robust_tcav.experiments.inspection import CAV, PHOTO, PhotoInspection
from robust_tcav.experiments.planes import components, principal_plane
from robust_tcav.experiments.scene import Scene
from robust_tcav.messages import counted, progress
from robust_tcav.models.outputs import is_predicted, output_values
from robust_tcav.shuffling import shuffled
from robust_tcav.study.section import Count, as_list

if TYPE_CHECKING:
    from robust_tcav.network.interventions import Interventions

PUSHED = [*CAV, "is_control", "control", "set"]
LIMIT_STEPS = [0.1, 0.01, 0.001]  # smaller ones drown in the rounding of float32
NEGATIVES_IN_VIEW = 50
Alpha = Annotated[float, Field(gt=0, le=1000)]


class Perturb(PhotoInspection):
    """Push activations along a CAV, and run the rest of the network. α is in units of the negatives' spread."""

    most_photos: ClassVar = 1000
    needs_network: ClassVar = True
    needs_gradients: ClassVar = True
    tables: ClassVar = {
        "perturb": [*PUSHED, "class", *PHOTO, "alpha", "probability", "predicted"],
        "perturb_summary": [*PUSHED, "class", "alpha", "probability", "share"],
        "perturb_takeover": [
            *(*PUSHED, "unit", "concept_alpha", "alpha"),
            *("photos", "winner", "already", "taken", "mean_alpha"),
        ],
        "perturb_winner": [*PUSHED, "winner", "alpha", "winner_probability", "first_probability"],
        "perturb_path": [*CAV, "set", "role", *PHOTO, "alpha", "x", "y"],
        "perturb_limit": [*CAV, "set", "class", *PHOTO, "alpha", "slope", "sensitivity"],
    }

    count: Count = 20
    alphas: Annotated[list[Alpha], Field(min_length=1, max_length=100), BeforeValidator(as_list)] = Field(
        default_factory=lambda: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1]
    )
    random_cavs: Annotated[int, Field(ge=0, le=100)] = 1

    def run(self, scene: Scene) -> Rows:
        if scene.head == "regression":
            yield note("Skipped a model that predicts a number: it has no class that could take over.")
            return
        network, alphas = scene.network(), np.array(sorted({0.0, *self.alphas}))
        for setup in scene.setups:
            sets = len(setup.negatives[max(setup.negatives)]) if setup.control_file else 0
            if sets < self.random_cavs:
                yield note(
                    f"The negatives “{setup.control}” give {counted(sets, 'random CAV')}, not {self.random_cavs}: each "
                    "is one negative set against the next. Add negative sets, or lower random_cavs."
                )
            for layer in scene.layers:
                progress.info("perturb: pushing at %s", layer)
                unit = np.sqrt(blocks.mean_and_variance(setup.activations(layer, setup.pooled_negatives()))[1])
                if not unit:
                    yield note(f"Skipped {layer}: the negatives do not vary there, so α has no scale.")
                    continue
                controls = [cav for each in setup.methods for cav in random_cavs(setup, layer, each, self.random_cavs)]
                for cav in [*scene.cavs(layer, [setup]), *controls]:
                    for name, photos, classes in scene.asked(cav):
                        yield from Push(scene, cav, unit, name, photos).rows(network, alphas, classes)
        yield from scene.notes()


@dataclass(frozen=True)
class Push:
    """One set of photos along one CAV."""

    scene: Scene
    cav: Consensus
    unit: float
    name: str
    photos: list[str]

    @property
    def keys(self) -> Row:
        return self.cav.keys | {"set": self.name, "control": self.cav.setup.control}

    def rows(self, network: "Interventions", alphas: Floats, classes: list[str]) -> Rows:
        steps = np.array([*alphas, *([] if self.cav.is_control else LIMIT_STEPS)])
        logits = np.stack([self._logits(network, photo, steps) for photo in self.photos])  # photos × steps × classes
        swept = logits[:, : len(alphas)]
        yield from self._takeover(swept, alphas)
        for name in classes:
            yield from self._curves(swept, alphas, name)
        if not self.cav.is_control:
            yield from (("perturb_path", self.keys | row) for row in self._path(alphas))
            for name in classes:
                yield from self._limit(logits[:, [0, *range(len(alphas), len(steps))]], name)

    def _logits(self, network: "Interventions", photo: str, steps: Floats) -> Floats:
        start = self.cav.setup.activations(self.cav.layer, [photo])[:, :]
        inputs, parts = network.preprocess(self.scene.pixels(photo)[None]), []
        for batch in np.array_split(steps, -(-len(steps) // 16)):
            pushed = (start + np.outer(batch * self.unit, self.cav.vector)).astype(np.float32)
            parts.append(network.continue_from(self.cav.layer, pushed, inputs.repeat(len(batch), axis=0)))
        return np.concatenate(parts).astype(np.float64)

    def _curves(self, logits: Floats, alphas: Floats, name: str) -> Rows:
        label, keys = self.scene.labels[name], self.keys | {"class": name}
        probabilities, predicted = output_values(logits, label, "probability", self.scene.head), logits.argmax(axis=2)
        shares = is_predicted(logits, label, self.scene.head).mean(axis=0)
        for step, alpha in enumerate(alphas):
            means = {"probability": probabilities[:, step].mean(), "share": shares[step]}
            yield "perturb_summary", keys | {"alpha": alpha} | means
            for photo, probability, top in zip(self.photos, probabilities[:, step], predicted[:, step], strict=True):
                measures = {"probability": probability, "predicted": self.scene.class_name(top)}
                yield "perturb", keys | {"sha256": photo, "alpha": alpha} | measures

    def _takeover(self, logits: Floats, alphas: Floats) -> Rows:
        predicted = logits.argmax(axis=2)
        [(winner, taken)] = Counter(predicted[:, -1].tolist()).most_common(1)
        keys = self.keys | {"winner": self.scene.class_name(winner)}
        counts = {"photos": len(logits), "already": int(np.sum(predicted[:, 0] == winner)), "taken": taken}
        crossings = takeover_alphas(logits, winner, alphas)
        ends = {"unit": self.unit, "alpha": alphas[-1], "mean_alpha": np.mean(crossings) if crossings else np.nan}
        yield "perturb_takeover", keys | counts | ends | {"concept_alpha": self.cav.gap / self.unit}
        winning = output_values(logits, winner, "probability", self.scene.head).mean(axis=0)
        first = np.mean([output_values(own, own[0].argmax(), "probability", self.scene.head) for own in logits], axis=0)
        for alpha, new, old in zip(alphas, winning, first, strict=True):
            yield "perturb_winner", keys | {"alpha": alpha, "winner_probability": new, "first_probability": old}

    def _limit(self, logits: Floats, name: str) -> Rows:
        """`logits` are at α = 0, and then at the limit's steps."""
        outputs = output_values(logits, self.scene.labels[name], self.scene.gradient, self.scene.head)
        slopes = (outputs[:, 1:] - outputs[:, :1]) / (np.array(LIMIT_STEPS) * self.unit)
        sensitivities = self.cav.setup.sensitivities(self.cav.layer, name, self.photos, self.cav.vector)
        for photo, own, sensitivity in zip(self.photos, slopes, sensitivities, strict=True):
            keys = self.keys | {"class": name, "sha256": photo, "sensitivity": sensitivity}
            for alpha, slope in zip(LIMIT_STEPS, own, strict=True):
                yield "perturb_limit", keys | {"alpha": alpha, "slope": slope}

    def _path(self, alphas: Floats) -> Iterator[Row]:
        setup, layer = self.cav.setup, self.cav.layer
        negatives = shuffled(setup.pooled_negatives(), self.scene.seed, "embedding")[:NEGATIVES_IN_VIEW]
        roles = dict.fromkeys(setup.concepts[self.cav.concept], "concept") | dict.fromkeys(negatives, "negative")
        activations = setup.activations(layer, list(roles))
        plane = principal_plane(activations, components(blocks.gram(activations)))
        for (photo, role), (x, y) in zip(roles.items(), plane.place(activations), strict=True):
            yield {"role": role, "sha256": photo, "x": x, "y": y}
        step = plane.axes @ self.cav.vector * self.unit
        for photo, start in zip(self.photos, plane.place(setup.activations(layer, self.photos)), strict=True):
            for alpha in alphas:
                x, y = start + alpha * step
                yield {"role": "pushed", "sha256": photo, "alpha": alpha, "x": x, "y": y}


def takeover_alphas(logits: Floats, winner: int, alphas: Floats) -> list[float]:
    """For each photo that turns into the winner, the α from which it stays so, interpolated on the winner's lead."""
    leads = logits[..., winner] - np.delete(logits, winner, axis=2).max(axis=2)
    crossings = []
    for lead in leads[(leads[:, 0] <= 0) & (leads[:, -1] > 0)]:
        last = np.flatnonzero(lead <= 0)[-1]
        crossings.append(float(np.interp(0, lead[last : last + 2], alphas[last : last + 2])))
    return crossings
