"""A model's layers and class names, kept on disk so that checking a study rarely has to load it."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence

from pydantic import BaseModel

from robust_tcav.backends.outputs import Head
from robust_tcav.core.messages import StudyError, counted, listed, suggest
from robust_tcav.images.framing import Framing

SUGGESTED_DEPTHS = (0.4, 0.6, 0.8)
ERASED = "_erased"  # after a layer's name: the projection that a repair put behind it
NUMBER = re.compile(r"^(\d{1,6})[\s:,;=.)]+")  # before a name
NO_GRADIENT = "has no gradient to the output: none flows through it between the input and the logits"
NO_LOGITS = (
    "the model ends in a softmax or a sigmoid whose result it changes again, so its outputs are neither logits nor "
    "probabilities. Return one of those, or give head: regression."
)


class LayerInfo(BaseModel):
    name: str  # its own name where that is unique, else its path
    path: str  # outer/inner
    shape: list[int]
    suggested: bool = False
    unusable: str | None = None  # why TCAV cannot use it


def reaching_last_stage(chosen: Sequence[int], shapes: Sequence[Sequence[int]]) -> list[int]:
    """The default layers, by their place among the blocks with these shapes.

    Where the deepest comes before the last stage, the last block but one replaces it. ResNet-50 puts a zebra's stripes
    together only there, and seems not to rely on them at any earlier block.
    """
    *earlier, deepest = chosen
    late = len(shapes) - 2
    if deepest < late and math.prod(shapes[late][:-1]) < math.prod(shapes[deepest][:-1]):
        return [*earlier, late]
    return [*chosen]


class ModelInfo(BaseModel):
    key: str  # names the model's part of the store
    weights_sha256: str
    weight_count: int
    revision: str | None
    input_shape: list[int]
    framing: Framing
    preprocessing: str
    scaled_colours: list[float]  # what the preprocessing makes of black, white and one colour, to tell two apart
    doubts: list[str]  # about that preprocessing; each follows the model's name
    head: Head
    class_count: int
    class_names: list[str] | None
    layers: list[LayerInfo]
    versions: dict[str, str]
    head_is_assumed: bool = False
    is_repaired: bool = False
    recorded_repairs: list[str] = []  # the layers that a repaired model's file names
    has_new_resizing: bool = False  # earlier releases resized its images in another way

    @property
    def possible_heads(self) -> list[Head]:
        """Its own comes first."""
        return [self.head, "sigmoids"] if self.head_is_assumed else [self.head]

    def shape_of(self, name: str) -> tuple[int, ...]:
        """Empty where the model has no such layer."""
        return next((tuple(layer.shape) for layer in self.layers if layer.name == name), ())

    @property
    def repaired_layers(self) -> list[str]:
        """Those at which a repair erased directions, or tuned the later layers to ignore them."""
        paths = {layer.path for layer in self.layers}
        return [
            layer.name for layer in self.layers if layer.path + ERASED in paths or layer.name in self.recorded_repairs
        ]

    def choose_layers(self, asked: Sequence[str] | None, place: str) -> list[str]:
        """The layers' own names, early to late."""
        chosen = {self._find_layer(name, place).name for name in asked or ()}
        names = [layer.name for layer in self.layers if (layer.name in chosen if asked else layer.suggested)]
        if not names:
            usable = [layer.name for layer in self.layers if not layer.unusable]
            raise StudyError(f"{place}: this model has no obvious block outputs. Name some of {listed(usable)}.")
        return names

    def _find_layer(self, name: str, place: str) -> LayerInfo:
        matches = [layer for layer in self.layers if layer.name == name]
        matches = matches or [layer for layer in self.layers if f"/{layer.path}".endswith(f"/{name}")]
        if not matches and (calls := [layer.name for layer in self.layers if layer.name.startswith(f"{name}@")]):
            raise StudyError(f"{place}: '{name}' runs more than once. Choose one call: {listed(calls, last='or')}.")
        if not matches:
            raise StudyError(f"{place}: unknown layer '{name}'. {suggest(name, [layer.name for layer in self.layers])}")
        if len(matches) > 1:
            paths = listed([layer.path for layer in matches])
            raise StudyError(f"{place}: several layers are called '{name}'. Choose among {paths}.")
        if matches[0].unusable:
            others = listed([layer.name for layer in self.layers if layer.suggested]) or "another"
            raise StudyError(f"{place}: the layer '{name}' {matches[0].unusable}. Try {others}.")
        return matches[0]

    def names_of_classes(self, own_names: list[str] | None, place: str) -> list[str] | None:
        if own_names and len(own_names) != self.class_count:
            given = f"{counted(len(own_names), 'name')} given, but the model has {self.class_count} classes."
            if self.head == "binary":
                raise StudyError(f"{place}: {given} A single sigmoid needs two: the name of label 0, then of label 1.")
            raise StudyError(f"{place}: {given} List one name per output, in order.")
        return own_names or self.class_names

    def find_label(self, label: int | str, names: list[str] | None, place: str) -> int:
        if isinstance(label, str):
            indices = indices_of(label, names or [])
            if len(indices) == 1:
                return indices[0]
            if indices:
                raise StudyError(f"{place}: '{label}' names the classes {listed([*map(str, indices)])}. Give an index.")
            if not label.isdecimal() and self.class_count == 1:
                return 0  # a regression: the class's key only names its images
            if not label.isdecimal():
                cure = "The model does not name its classes: list them under its key labels."
                if names:
                    cure = suggest(label, dict.fromkeys(synonym for name in names for synonym in _synonyms(name)))
                index = f"label may also be an index from 0 to {self.class_count - 1}."
                raise StudyError(f"{place}: unknown label '{label}'. {cure} {index}")
        if self.class_count == 1 and int(label):
            raise StudyError(
                f"{place}: the output is one number to predict, so it has no label {label}. Remove label, or give "
                "the model head: sigmoid if that number is the logit of label 1."
            )
        if not 0 <= int(label) < self.class_count:
            raise StudyError(f"{place}: the model has no label {label}. Give one from 0 to {self.class_count - 1}.")
        return int(label)


def erasure_name(layer: str, taken: Collection[str]) -> str:
    """A model may be repaired more than once at one layer."""
    return erasure_name(layer + ERASED, taken) if layer + ERASED in taken else layer + ERASED


def _synonyms(name: str) -> list[str]:
    """A WordNet id before them is one too."""
    return [synonym.strip() for synonym in re.sub(r"^(n\d{8})[\s:;]+", r"\1,", name).split(",")]


def indices_of(label: str, names: list[str]) -> list[int]:
    """An exact name wins over one that differs in case or spacing, or is a synonym as in 'lion, king of beasts'."""

    def loosely(name: str) -> str:
        return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFC", name)).casefold()

    loose = defaultdict(set)
    for index, name in enumerate(names):
        for synonym in [name, *_synonyms(name), *_synonyms(NUMBER.sub("", name))]:
            loose[loosely(synonym)].add(index)
    exact = [index for index, name in enumerate(names) if name == label]
    if not (found := exact or sorted(loose[loosely(label)])) and (number := NUMBER.match(label)):  # as its file has it
        return [index for index in indices_of(label[number.end() :], names) if index == int(number[1])]
    numbers = [int(number[1]) for number in map(NUMBER.match, names) if number]
    is_unordered = len(found) == 1 and len(numbers) == len(names) and numbers != sorted(set(numbers))
    if is_unordered and loosely(label) not in map(loosely, [name := names[found[0]], *_synonyms(name)]):
        raise StudyError(
            f"The numbers before the class names are not in order, so '{label}' may be output {found[0]}, by its "
            f"line, or another, by its number. Give an index, or for that line the whole name '{name}'."
        )
    return found
