"""A network of any framework, with how its images are resized and scaled."""

import hashlib
import json
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends import load_network
from robust_tcav.backends.info import ERASED, ModelInfo
from robust_tcav.backends.input_record import InputRecord, read_record
from robust_tcav.backends.outputs import Target
from robust_tcav.backends.protocol import Network, Pass, SourceDefaults
from robust_tcav.backends.repair_mark import MARK, mark_in
from robust_tcav.backends.scaling import AS_THEY_ARE, Scaling, choose_scaling, from_colours
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.blocks import Floats, Values
from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError, counted, progress
from robust_tcav.images.arrays import with_usual_cells
from robust_tcav.images.framing import NOT_RESIZED, Framing
from robust_tcav.images.further_inputs import columns_of

# Part of the store's key. Raise it with any change to the numbers that an image gives, from decoding onward.
EXTRACTION_VERSION = 1
OUT_OF_MEMORY = "Memory ran out with one image at a time. Free some, ask for fewer layers, or choose another device."
RESCALES_TWICE = (
    "has a Rescaling layer that expects pixels up to 255, but they reach it already scaled down. It probably needs "
    "pixels: [0, 255]."
)
OTHER_SCALING = (
    "has a preprocessor of its own, and pixels or preprocess replaces that with another scaling. To use the model's "
    "own, give pixels: [0, 255]."
)
HIDDEN_PROBABILITIES = (
    "The model returns probabilities, but in a way that cannot be told from logits. End it in a {}, or return {}."
)
ENOUGH_IMAGES = 16  # whose logits would hardly all lie between 0 and 1
COLOURS = np.array([[0, 0, 0], [255, 255, 255], [60, 120, 180]], np.float32)


class UnknownSizeError(StudyError):
    pass


class LoadedModel:
    def __init__(self, spec: NetworkSpec, identity: str, model: Any = None, scaling: Scaling | None = None) -> None:
        """`model` and `scaling` are given where they are already in memory."""
        self._record = record = read_record(spec.source)
        if record:
            recorded: dict[str, Any] = {"size": [*record.framing.sides] or None, "head": record.head}
            recorded |= {
                "output": record.output,
                "antialias": record.framing.antialias,
                "value_range": record.framing.value_range,
                "orientation": record.framing.orientation,
            }
            spec = spec.model_copy(update={key: value for key, value in recorded.items() if getattr(spec, key) is None})
        self.spec = spec
        self.network = load_network(spec, model)
        if record:
            self.network.defaults = _recorded_defaults(record, self.network.defaults)
            setattr(self.network.model, MARK, json.dumps(record.repaired_layers))
        elif model is None and (mark := mark_in(spec.weights_file or Path(spec.source or ""))):
            setattr(self.network.model, MARK, mark)
        self._most_at_once = sys.maxsize
        defaults = self.network.defaults
        self._scaling = scaling or choose_scaling(spec, defaults.scaling, defaults.has_preprocessor)
        self.framing = _framing(spec, self.network, self._scaling)
        self.info = self._describe(identity)

    def _describe(self, identity: str) -> ModelInfo:
        shape = [*self.framing.shape]
        structure = self.network.survey(shape)
        weights = self.weights_digest()
        defaults = self.network.defaults
        self.layer_packages = {kind.__module__.partition(".")[0] for kind in structure.layer_types}
        for layer in structure.layers if self._record else ():
            layer.suggested = bool(self._record and layer.name in self._record.layers and not layer.unusable)
        self._head_is_claimed = structure.head_is_claimed
        self._within_unit = 0
        # Earlier releases antialiased by default. The key stays theirs, and the store renews the resized images.
        as_keyed = replace(self.framing, antialias=self.spec.antialias is not False)
        colours = self._plain(self._colours)
        reading = ["transposed"] if structure.is_transposed else []
        if structure.are_probabilities if self.spec.head else defaults.head:  # earlier releases misread some of these
            reading.append(structure.head)
        return ModelInfo(
            key=digest_of([EXTRACTION_VERSION, identity, weights, shape, self._preprocessing(as_keyed), *reading])[:24],
            weights_sha256=weights,
            weight_count=sum(weight.size for weight in self.network.weights()),
            revision=defaults.snapshot.revision if defaults.snapshot else None,
            input_shape=shape,
            framing=self.framing,
            preprocessing=self._preprocessing(self.framing),
            has_new_resizing=as_keyed.description != self.framing.description,
            scaled_colours=np.nan_to_num(colours).ravel().tolist(),
            doubts=[*self._doubts(structure.rescales, colours)],
            head=structure.head,
            class_count=structure.class_count,
            class_names=self.network.defaults.class_names,
            layers=structure.layers,
            versions=self.network.versions | {"pillow": version("pillow")},
            # A library that names the classes also knows the head.
            head_is_assumed=structure.head_is_assumed and not defaults.class_names,
            is_repaired=hasattr(self.network.model, MARK)
            or any(layer_info.path.endswith(ERASED) for layer_info in structure.layers),
            recorded_repairs=json.loads(getattr(self.network.model, MARK, "[]")),
        )

    def _preprocessing(self, framing: Framing) -> str:
        parts = [framing.description, self._scaling.description, self.network.defaults.variant]
        return "; ".join(filter(None, parts))

    def _doubts(self, rescales: bool, colours: Values) -> Iterator[str]:
        if rescales and colours.max() < 100:
            yield RESCALES_TWICE
        if (defaults := self.network.defaults).has_preprocessor and defaults.scaling:
            as_published = defaults.scaling.apply(self._colours)
            if np.abs(as_published - colours).max() > 0.01 * np.ptp(as_published):
                yield OTHER_SCALING

    @property
    def _colours(self) -> Values:
        return COLOURS[:, np.arange(self.framing.channels) % 3]

    def _plain(self, colours: NDArray[Any]) -> Values:
        """What the preprocessing makes of images of one colour each."""
        images = np.stack([np.broadcast_to(colour, self.framing.shape) for colour in colours])
        return self._scaled(images).reshape(len(colours), -1, self.framing.channels)[:, 0]

    def weights_digest(self) -> str:
        """Of the weights as they now are."""
        digest = hashlib.sha256()
        for weight in self.network.weights():
            digest.update(np.ascontiguousarray(weight).tobytes())
        return digest.hexdigest()

    def record(self, class_names: list[str] | None, layer: str) -> InputRecord:
        """For the file of a copy that is repaired at this layer."""
        shape = self.info.input_shape
        colours = self._plain(255 * np.eye(shape[-1] + 1, shape[-1], -1))
        picture = np.random.default_rng(0).uniform(0, 255, [1, *shape]).astype(np.float32)
        error = np.abs(from_colours("", colours).apply(picture) - self.preprocess(picture)).max()
        return InputRecord(
            framing=self.framing,
            colours=colours.tolist() if error <= 1e-4 * np.ptp(colours) else None,
            head="softmax" if self.info.head == "softmax" else "sigmoid",
            output=self.spec.output,
            class_names=class_names,
            layers=[info.name for info in self.info.layers if info.suggested],
            repaired_layers=sorted({*self.info.repaired_layers, layer}),
        )

    def fed_alike(self, file: Path) -> "LoadedModel":
        """A repaired copy, with this model's scaling and device."""
        spec = NetworkSpec(source=str(file.absolute()), device=self.spec.device, tf32=self.spec.tf32)
        return LoadedModel(spec, "repaired", scaling=self._scaling)

    def batch_size(self) -> int:
        """On a CPU, a batch that outgrows the cache is slower by the image. A GPU wants more at once."""
        pixels = (32 if self.network.uses_gpu() else 16) * 224**2
        return max(1, min(64, self._most_at_once, pixels // math.prod(self.framing.sides)))

    def preprocess(self, pixels: NDArray[Any]) -> Values:
        """Any further inputs, which follow the channels, stay as they are."""
        image, cells = np.split(pixels, [self.framing.channels], axis=-1)
        if not cells.size:
            return with_usual_cells(self._scaled(image), self.framing)
        return np.concatenate([self._scaled(image), cells], -1, dtype=np.float32)

    def _scaled(self, pixels: NDArray[Any]) -> Values:
        try:
            scaled = np.asarray(self._scaling.apply(pixels.astype(np.float32)), np.float32)
            if scaled.shape != pixels.shape:
                raise ValueError(f"it turned the shape {pixels.shape} into {scaled.shape}")
        except Exception as error:  # it may be the user's own code
            raise StudyError(
                f"The preprocessing ({self._scaling.description}) failed: {error}. It must take a float32 batch in "
                "0 to 255 and return an array of the same shape."
            ) from error
        return scaled

    def run(
        self, inputs: Values, layers: Sequence[str], labels: NDArray[np.int32], target: Target, to_the_end: bool = False
    ) -> Pass:
        """`Network.run`, with its results checked. Without labels or `to_the_end`, it stops at the last layer."""
        to_the_end |= labels.shape[1] > 0
        result = Pass(
            *self._in_parts(
                len(inputs), lambda part: self.network.run(inputs[part], layers, labels[part], target, to_the_end)
            )
        )
        arrays = [values for by_layer in (result.activations, *result.gradients) for values in by_layer.values()]
        if not (all(np.isfinite(values).all() for values in arrays) and self._are_finite(result.logits)):
            raise StudyError("The model gave NaN or infinite values. Check its weights, and its pixels or preprocess.")
        if result.logits is not None:
            self._refuse_probabilities(result.logits)
        return result

    def _refuse_probabilities(self, logits: Values) -> None:
        """Read as logits, they would all mean yes, and no cue could move them far."""
        if self.info.head == "softmax" and _are_probabilities(logits):
            raise StudyError(HIDDEN_PROBABILITIES.format("softmax", "their logarithm"))
        if self._head_is_claimed:
            outputs = logits[:, 1:] if self.info.head == "binary" else logits
            self._head_is_claimed = bool(((outputs >= 0) & (outputs <= 1)).all())  # one outside settles it
            self._within_unit += len(logits)
            if self._head_is_claimed and self._within_unit >= ENOUGH_IMAGES:
                raise StudyError(HIDDEN_PROBABILITIES.format("sigmoid or a softmax", "the logits"))

    def _are_finite(self, logits: Values | None) -> bool:
        """A segmentation gives NaN for a class without a pixel."""
        return logits is None or bool(
            np.all(~np.isinf(logits) if self.info.head == "segmentation" else np.isfinite(logits))
        )

    def logits(self, inputs: Values) -> Values:
        logits = self.run(inputs, [], np.empty((len(inputs), 0), np.int32), "logit", to_the_end=True).logits
        assert logits is not None
        return logits

    def continue_from(self, layer: str, activations: Values, inputs: Values) -> Floats:
        """`Network.continue_from`, with its results checked."""
        logits: Values = self._in_parts(
            len(inputs), lambda part: self.network.continue_from(layer, activations[part], inputs[part])
        )
        if not self._are_finite(logits):
            raise StudyError(
                f"The model gave NaN or infinite values once the activations at {layer} were changed. Choose another "
                "layer."
            )
        return logits.astype(np.float64)

    def layer_gradients(self, inputs: Values, directions: Mapping[str, Values]) -> tuple[Values, Values]:
        def of(part: slice) -> tuple[Values, Values]:
            return self.network.layer_gradients(
                inputs[part], {layer: direction[part] for layer, direction in directions.items()}
            )

        totals, gradients = self._in_parts(len(inputs), of)
        return totals, gradients

    def class_gradients(self, inputs: Values, label: int, target: Target, guided: bool) -> tuple[Values, Values]:
        logits, gradients = self._in_parts(
            len(inputs), lambda part: self.network.class_gradients(inputs[part], label, target, guided)
        )
        return logits, gradients

    def _in_parts(self, photos: int, result_of: Callable[[slice], Any]) -> Any:
        """The whole batch at once, unless memory runs out. It is then halved, for later batches too."""
        results, start = [], 0
        while start < photos:
            size = min(self._most_at_once, photos - start)
            try:
                results.append(result_of(slice(start, start + size)))
                start += size
            except MemoryError:
                if size == 1:
                    raise StudyError(OUT_OF_MEMORY) from None
                self._most_at_once = size // 2
                progress.info("memory ran out, so a batch now has %s", counted(self._most_at_once, "image"))
        return results[0] if len(results) == 1 else _joined(results)


def _joined(parts: Sequence[Any]) -> Any:
    """Nested results of the same form, with their arrays joined."""
    if isinstance(first := parts[0], dict):
        return {key: _joined([part[key] for part in parts]) for key in first}
    if isinstance(first, list | tuple):
        return [_joined(same) for same in zip(*parts, strict=True)]
    return None if first is None else np.concatenate(parts)


def _are_probabilities(scores: Values) -> bool:
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=1e-5))


def _recorded_defaults(record: InputRecord, of_source: SourceDefaults) -> SourceDefaults:
    scaling = of_source.scaling or (from_colours("the original's", record.colours) if record.colours else None)
    scaling = (
        (scaling and replace(scaling, usual_range=record.framing.usual_range)) if record.framing.has_scaling else None
    )
    keys = {key: getattr(record.framing, key) for key in ("interpolation", "resize", "crop_share", "fill")}
    return SourceDefaults(scaling, class_names=record.class_names, **keys)


def _framing(spec: NetworkSpec, network: Network, scaling: Scaling) -> Framing:
    (*model_sides, channels) = network.input_shape
    defaults = network.defaults
    sides = (spec.sides(len(model_sides)) or defaults.size or model_sides) if model_sides else ()
    if None in sides:
        raise UnknownSizeError(
            "the model does not say what size of image it takes. Give size: [height, width]. A volume has three "
            "numbers, and a vector of features one."
        )
    if len(sides) != len(model_sides) or (
        spec.size and any(a not in (None, b) for a, b in zip(model_sides, sides, strict=True))
    ):
        raise StudyError(f"size is {list(sides)}, but the model takes only {model_sides}. Remove size.")
    depth, height, width = (1, 1, 1, *sides)[-3:]
    framing = Framing(height, width, channels, NOT_RESIZED, depth=depth, rank=len(model_sides))
    usual = ("crop" if defaults.pretrained else "stretch") if framing.is_picture else NOT_RESIZED
    return replace(
        framing,
        resize=(model_sides and spec.resize) or defaults.resize or usual,
        interpolation=spec.interpolation or defaults.interpolation,
        crop_share=1 if spec.resize else defaults.crop_share,
        fill=() if spec.resize else defaults.fill,
        antialias=defaults.antialias if spec.antialias is None else spec.antialias,
        orientation=spec.orientation,
        has_scaling=scaling is not AS_THEY_ARE,
        value_range=spec.value_range,
        usual_range=scaling.usual_range,
        columns=columns_of(spec.inputs),
    )
