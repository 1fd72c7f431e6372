"""The steps that run a network, each through the public functions, and the numbers that each is compared by."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import robust_tcav
from robust_tcav.backends.protocol import Pass
from robust_tcav.backends.torch.reference import LAYERS, logits_of_file, random_network
from robust_tcav.cli.gpu_check.pictures import CLASSES, alternating, by_class, marked, waves, with_shortcut
from robust_tcav.core.blocks import Floats
from robust_tcav.core.tables import Table
from robust_tcav.reliance.columns import ADD, ERASE, PIXEL_TESTS

SIDE, WIDTH = 64, 16
PIXELS = (0, 1)


class Numbers(NamedTuple):
    """Of one step on one device. Each is on a scale of about 1, so that a difference is a share."""

    values: Floats
    findings: Sequence[str] = ()


class Example:
    """A network of random weights whose last layer has learned a mark, and images to test it on."""

    def __init__(self, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.training = with_shortcut(600, SIDE, rng)
        self.network = random_network(WIDTH, self.training, alternating(len(self.training)), seed)
        self.tested = with_shortcut(200, SIDE, rng)
        self.negatives = waves(alternating(200), SIDE, rng)
        self.folder = marked(waves(alternating(50), SIDE, rng), rng)
        plain = waves(alternating(50), SIDE, rng)
        self.pairs = {"with": marked(plain, rng), "without": plain}


class Steps:
    def __init__(self, example: Example, device: str, folder: Path) -> None:
        """The repaired model is saved in the `folder`."""
        self._example = example
        self._device = device
        self._file = folder / "repaired.pt2"

    @cached_property
    def _model(self) -> robust_tcav.Model:
        return robust_tcav.Model(self._example.network, size=SIDE, pixels=PIXELS, labels=CLASSES, device=self._device)

    def activations(self) -> Numbers:
        """Activations and logits."""
        result = self._pass
        arrays = [*result.activations.values(), np.asarray(result.logits)]
        return Numbers(np.concatenate([array.ravel() / np.abs(array).max() for array in arrays], dtype=np.float64))

    def gradients(self) -> Numbers:
        """Rounding can switch a ReLU off, which changes a few values much. So they are summed over the images."""
        sums = [array.sum(axis=0, dtype=np.float64) for array in self._pass.gradients[0].values()]
        return Numbers(np.concatenate([values.ravel() / np.linalg.norm(values) for values in sums]))

    @cached_property
    def _pass(self) -> Pass:
        loaded = self._model.loaded
        images = self._example.tested[:32]
        return loaded.run(loaded.preprocess(images), LAYERS, np.ones((len(images), 1), np.int32), "log_odds")

    @cached_property
    def _scored(self) -> robust_tcav.Results:
        example = self._example
        concepts: dict[str, Any] = {"mark": example.folder, "pairs": example.pairs}
        classes = by_class(example.tested)
        return robust_tcav.score(
            self._model, classes, concepts, example.negatives, layers=LAYERS, rejects=list(concepts), sets=4, seeds=2
        )

    def tcav(self) -> Numbers:
        return Numbers(self._scored.summary["alignment"].to_numpy(float))

    def layer_tests(self) -> Numbers:
        return self._effects([ERASE, ADD], "mark")

    def pixel_tests(self) -> Numbers:
        return self._effects(list(PIXEL_TESTS), "pairs")

    def _effects(self, tests: list[str], concept: str) -> Numbers:
        effects, ranking = (self._scored.tables[name] for name in ("effects", "ranking"))
        shares = effects.loc[effects["test"].isin(tests), "share"].to_numpy(float)
        return Numbers(shares, ranking.loc[ranking["concept"] == concept, "finding"].tolist())

    def discovery(self) -> Numbers:
        """The components' reliance. Some lie near a limit, so their findings may differ."""
        classes = by_class(self._example.tested)
        found = robust_tcav.discover(self._model, classes, layers=LAYERS[:1], components=4, describer=False)
        components: Table = found.components.sort_values(["class", "component"])
        gap = self._scored.tables["gaps"]["gap"].max()
        return Numbers(components["reliance"].to_numpy(float) / gap)

    @cached_property
    def _repair(self) -> robust_tcav.Repair:
        example = self._example
        training = by_class(example.training)
        concepts = {"pairs": example.pairs}
        keys: dict[str, Any] = {"classes": by_class(example.tested), "layers": LAYERS, "max_steps": 40}
        return robust_tcav.repair(self._model, training, concepts, example.negatives, **keys)

    def repair(self) -> Numbers:
        """What is left of the mark's effect, and the accuracy."""
        table = self._repair.table
        left = table["share_after"].dropna()
        accuracy = table.loc[table["measure"] == "mean accuracy", "after"]
        return Numbers(np.concatenate([left, accuracy]), [str(self._repair.is_repaired)])

    def exported_file(self) -> Numbers:
        """How far the file's logits on this device are from those that PyTorch alone gets from it on the CPU."""
        self._repair.save(self._file)
        images = self._example.tested[:32]
        loaded = robust_tcav.Model(self._file, device=self._device).loaded
        expected = logits_of_file(self._file, images)
        return Numbers((loaded.logits(loaded.preprocess(images)) - expected).ravel() / np.abs(expected).max())

    def each(self) -> Iterator[tuple[str, Callable[[], Numbers], float]]:
        """With its title, and the largest difference that rounding explains. Factorising and tuning make that grow.

        Weights that are off by one part in 100,000 stay within all these limits. With TF32's ten bits, they do not.
        """
        yield "activations", self.activations, 1e-3
        yield "gradients", self.gradients, 1e-2
        yield "TCAV's alignment", self.tcav, 1e-3
        yield "layer tests", self.layer_tests, 5e-3
        yield "pixel tests", self.pixel_tests, 1e-3
        yield "discovery", self.discovery, 5e-2
        yield "repair", self.repair, 1e-1
        yield "exported file", self.exported_file, 1e-3
