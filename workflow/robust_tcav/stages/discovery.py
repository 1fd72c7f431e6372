"""Finding one class's components in some of its photos, and measuring them on the others."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.base import Rows, note
from robust_tcav.experiments.discover.experiment import FEWEST_CASES
from robust_tcav.inputs.components import Component, Cover
from robust_tcav.inputs.decoding import displayable
from robust_tcav.scores.columns import Row
from robust_tcav.scores.components import SHOWN, Components, correlations, find_components
from robust_tcav.scores.design import FEWEST_SCORED
from robust_tcav.scores.locations import artefact_sign, patch_for, peaks
from robust_tcav.scores.outputs import Target, is_predicted, target_values
from robust_tcav.scores.places import Places
from robust_tcav.scores.resampling import mean_interval, refit_counts
from robust_tcav.scores.sink_tokens import WithoutSinks, has_sinks, is_sink
from robust_tcav.stages.describe_negatives import LayerPhotos
from robust_tcav.stages.erasure import FEWEST_ERASED, Eraser
from robust_tcav.stages.fit_detectors import DetectorsAt

MOST_FACTORISED = 200  # photos
REFITS = 4
MOST_ERASED = 30  # photos, for each component
FEWEST_PAIRS, MOST_PAIRS = 5, 50
CLEARLY_SHOWN = 0.8  # a presence: a pair without the cue would blur the concept
CROPS, MAPS = 6, 2
CROP_SIDE = 0.35  # of the photo's shorter side
NEAR = 0.3  # a correlation over places: below it, a concept is no help in naming a component
USUAL = 0.5  # of the negatives: what lies in one place of most photos is the network's own padding

SizeOf = Callable[[str], tuple[int, int]]  # the width and height of the photo with this digest


class ClassPhotos(LayerPhotos):
    name: str
    label: int
    target: Target
    negatives: list[str]
    grids: dict[str, tuple[int, int] | None]  # by layer
    components: int
    min_reliance: float

    def rows(self, eraser: Eraser, size_of: SizeOf, concepts: Mapping[str, DetectorsAt]) -> Rows:
        if len(self.photos) < FEWEST_SCORED or not self.factorised[1:]:
            need = f"at least {FEWEST_SCORED} photos, and several groups if they have any"
            yield note(f"Skipped “{self.name}”: it needs {need}. About 150 photos is usual.")
            return
        if not self.negatives:
            yield note(f"Skipped “{self.name}”: there are no other photos to compare it with. Add negatives.")
            return
        for layer, grid in self.grids.items():
            if not grid:
                yield note(f"Skipped {layer}: it has no grid of positions. Choose a feature map or a layer of tokens.")
            elif not len((found := _AtLayer(self, layer, grid, eraser, size_of)).components.patterns):
                yield note(f"Skipped “{self.name}” at {layer}: its photos do not differ from the negatives there.")
            else:
                yield from ((table, {"class": self.name, "layer": layer} | row) for table, row in found.rows(concepts))

    def group_of(self, photo: str) -> str:
        return self.design.groups.get(photo, photo)

    @cached_property
    def factorised(self) -> list[str]:
        """Half of the groups. The rest are held out, so that no component is measured where it was found."""
        groups = shuffled(set(map(self.group_of, self.photos)), self.seed, "discover")
        taken = set(groups[: min(len(groups) // 2, MOST_FACTORISED)])
        photos = [photo for photo in self.photos if self.group_of(photo) in taken]
        return sorted(shuffled(photos, self.seed, "discover")[:MOST_FACTORISED])

    @cached_property
    def held_out(self) -> list[str]:
        """In a random order."""
        taken = set(map(self.group_of, self.factorised))
        return shuffled((photo for photo in self.photos if self.group_of(photo) not in taken), self.seed, "held out")


@dataclass(frozen=True)
class _AtLayer:
    of: ClassPhotos
    layer: str
    grid: tuple[int, int]
    eraser: Eraser
    size_of: SizeOf

    def rows(self, concepts: Mapping[str, DetectorsAt]) -> Rows:
        found, (presence, x, y) = self.components, self._peaks
        erased = [self._erasure(index) for index in range(len(found.patterns))]
        nearest = self._nearest(concepts)
        elsewhere = np.concatenate([each.max(axis=(2, 3)) for each in self._maps_in_blocks(self.of.negatives)])
        # A number from very few photos may be large by accident, so it ranks as if it were at most the minimum.
        limits = [np.inf if each["cases"] >= FEWEST_CASES else self.of.min_reliance for each in erased]
        reliances = np.array([each["reliance"] for each in erased])
        for number, index in enumerate(np.lexsort((-reliances, -np.minimum(reliances, limits))), 1):
            shows, keys = presence[:, index] >= SHOWN, {"component": number}
            row = keys | erased[index] | nearest[index] | {"rank": number, "min_reliance": self.of.min_reliance}
            row |= {"share": shows.mean(), "negatives_share": np.mean(elsewhere[:, index] >= SHOWN)}
            row |= {"stability": found.stability[index]}
            row |= {"sign": self._sign(index)} if row["negatives_share"] < USUAL else {}
            yield "discover", row | {"concept_file": self._as_concept(index, number)}
            yield from (("discover_examples", keys | each) for each in self._examples(index))
            for photo, at in self._row_of.items():
                across, down = self._in_photo(photo, np.array([x[at, index], y[at, index]]))
                own = {"presence": presence[at, index], "shows": shows[at], "x": across, "y": down}
                yield "discover_photos", keys | own | {"sha256": photo, "held_out": photo in self._held_out}

    @cached_property
    def components(self) -> Components:
        of, photos = self.of, self.of.factorised
        centre = self._patches(of.negatives).weighted_means(np.ones((1, len(of.negatives)), np.float32))[0]
        gradients = self.eraser.store.gradients(self.layer, of.label, of.target).rows(photos)
        slopes = Places(gradients, of.shapes[self.layer], self._patch_count)
        counts = refit_counts(photos, of.design, np.random.default_rng([of.seed, 4]))[: 1 + REFITS]
        return find_components(self._patches(photos), slopes, centre, counts, of.components, of.seed)

    def _erasure(self, index: int) -> Row:
        of, model, store = self.of, self.eraser.model, self.eraser.store
        photos = self._showing(index)[:MOST_ERASED]
        places = of.places(store, self.layer, photos).of(slice(None)).copy()
        patches = places[:, -self._patch_count :]
        np.copyto(patches, self.components.erased(patches, index), where=~(is_sink(patches) & self._has_sinks))
        inputs = model.preprocess(np.stack([*map(self.eraser.pixels, photos)]))
        after = model.continue_from(self.layer, places.reshape(len(photos), -1), inputs)
        both = np.stack([store.logits().rows(photos)[:, :], after])
        falls = np.subtract(*target_values(both, of.label, "log_odds", model.info.head))
        low, high = mean_interval(falls, photos, of.design, of.seed)
        row = {"reliance": falls.mean(), "reliance_low": low, "reliance_high": high, "photos": len(photos)}
        if model.info.head != "regression":
            row["right_before"], row["right_after"] = is_predicted(both, of.label, model.info.head).sum(axis=1)
        shown = [photo for photo in photos if self._peaks[0][self._row_of[photo], index] >= SHOWN]
        return row | {"cases": len(set(map(of.group_of, shown)))}

    def _showing(self, index: int) -> list[str]:
        """The held-out photos that show a component, in a random order, or else the few that come nearest."""
        showing = [photo for photo in self.of.held_out if self._peaks[0][self._row_of[photo], index] >= SHOWN]
        nearest = [photo for photo in self._strongest(index) if photo in self._held_out]
        return showing if len(showing) >= FEWEST_ERASED else nearest[:FEWEST_ERASED]

    def _sign(self, index: int) -> str | None:
        presence, x, y = self._peaks
        rows = [self._row_of[photo] for photo in self._one_a_group(self._strongest(index))]
        shown = [row for row in rows if presence[row, index] >= SHOWN]
        return artefact_sign(x[shown, index], y[shown, index])

    def _nearest(self, concepts: Mapping[str, DetectorsAt]) -> list[Row]:
        """For each component, the concept whose detector is high at the same places."""
        if not concepts:
            return [{}] * len(self.components.patterns)
        detectors, ours, theirs = [at(self.layer) for at in concepts.values()], [], []
        for _, block in self._patches(self.of.factorised).blocks():
            ours.append(self.components.presence(block))
            theirs.append(np.stack([each.presence(block, np.zeros(len(block), np.intp)) for each in detectors], axis=2))
        likeness = correlations(*(np.concatenate(each).reshape(-1, each[0].shape[2]) for each in (ours, theirs)))
        return [
            {"nearest_concept": [*concepts][row.argmax()], "nearest_correlation": row.max()}
            if row.max() >= NEAR
            else {}
            for row in likeness
        ]

    def _examples(self, index: int) -> Iterator[Row]:
        """Its strongest crops, and then maps on other photos that show it."""
        photos = self._one_a_group(self._strongest(index))
        presence, x, y = (dict(zip(self.of.photos, each[:, index], strict=True)) for each in self._peaks)
        for photo in photos[:CROPS]:
            pixels = displayable(self.eraser.pixels(photo))
            shape = np.array(pixels.shape[:2])
            side = int(min(shape.min(), max(CROP_SIDE * shape.min(), *(2 * shape / self.grid))))
            top, left = np.clip(np.round(shape * [y[photo], x[photo]] - side / 2).astype(int), 0, shape - side)
            crop = pixels[top : top + side, left : left + side]
            yield {"kind": "crop", "sha256": photo, "presence": presence[photo], "picture": crop}
        others = [photo for photo in photos[CROPS:] if presence[photo] >= SHOWN]
        mapped = [*shuffled(others, self.of.seed, "maps"), *photos[:CROPS]][:MAPS]
        for photo, heat in zip(mapped, self._maps(mapped)[:, index], strict=True):
            yield {"kind": "map", "sha256": photo, "presence": presence[photo], "photo": True, "picture": heat}

    def _as_concept(self, index: int, number: int) -> Component:
        of, (rows, columns) = self.of, self.grid
        factorised = set(of.factorised)
        photos = [photo for photo in self._strongest(index) if photo in factorised]
        showing = sum(self._peaks[0][self._row_of[photo], index] >= CLEARLY_SHOWN for photo in photos)
        photos = photos[: min(max(showing, FEWEST_PAIRS), 2 * MOST_PAIRS)]
        centres = np.stack(np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows), axis=2)
        covers = {}
        for photo, heat in zip(photos, self._maps(photos)[:, index], strict=True):
            is_photo = np.all(np.isin(self._in_photo(photo, centres), [0, 1], invert=True), axis=2)
            box, source, gain = patch_for(heat, is_photo)
            box, source = (self._in_photo(photo, each).round(4).tolist() for each in (box, source))
            covers[Cover(photo=photo, box=box, source=source[0])] = gain
        best = sorted(sorted(covers, key=lambda each: -covers[each])[:MOST_PAIRS], key=lambda each: each.photo)
        return Component(of_class=of.name, number=number, layer=self.layer, covers=best, found_in=of.factorised)

    @cached_property
    def _peaks(self) -> tuple[Values, Floats, Floats]:
        """Class photos × components."""
        presence, x, y = map(np.concatenate, zip(*map(peaks, self._maps_in_blocks(self.of.photos)), strict=True))
        return presence, x, y

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {photo: row for row, photo in enumerate(self.of.photos)}

    @cached_property
    def _held_out(self) -> set[str]:
        return set(self.of.held_out)

    def _strongest(self, index: int) -> list[str]:
        return [self.of.photos[row] for row in np.argsort(-self._peaks[0][:, index], kind="stable")]

    def _one_a_group(self, photos: list[str]) -> list[str]:
        firsts: dict[str, str] = {}
        return [photo for photo in photos if firsts.setdefault(self.of.group_of(photo), photo) == photo]

    def _in_photo(self, photo: str, points: Floats) -> Floats:
        return self.eraser.model.framing.in_photo(points, self.size_of(photo))

    @property
    def _patch_count(self) -> int:
        return int(np.prod(self.grid))

    @cached_property
    def _has_sinks(self) -> bool:
        return len(self.of.shapes[self.layer]) == 2 and has_sinks(self._patches(self.of.negatives, Places))

    def _patches(self, photos: list[str], kind: type[Places] | None = None) -> Places:
        kind, rows = (
            kind or (WithoutSinks if self._has_sinks else Places),
            self.eraser.store.activations(self.layer).rows,
        )
        return kind(rows(photos), self.of.shapes[self.layer], self._patch_count)

    def _maps(self, photos: list[str]) -> Values:
        return np.concatenate([*self._maps_in_blocks(photos)])

    def _maps_in_blocks(self, photos: list[str]) -> Iterator[Values]:
        """Photos × components × rows × columns."""
        for _, block in self._patches(photos).blocks():
            yield self.components.presence(block).swapaxes(1, 2).reshape(len(block), -1, *self.grid)
