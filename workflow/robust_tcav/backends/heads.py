"""Which of a model's outputs is asked about, and what kind it is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.info import NO_LOGITS
from robust_tcav.backends.outputs import Head
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.messages import StudyError, listed, suggest

Origin = Literal["weighing", "squashing", "other"]  # what an output comes from, before any scaling or shift
COARSEST = 8  # pixels to a side of a segmentation's own; a backbone's feature map is coarser
TINY, NEAR_ONE = 1e-30, 1e-7  # added to p and to 1 − p, so that their logarithms stay finite
NARROWEST_EMBEDDING, EMBEDDING_STEP = 256, 128  # 512, 768 and their like are rarely numbers of classes
INCLUDE_HEAD = "Include its classifier head, as include_top=True does in Keras."


def choose_output(by_name: Mapping[str, Any], aliases: Mapping[str, Any], asked: str | None) -> Any:
    """`aliases` has every output under its index, and perhaps under other names."""
    if asked is None and "1" in aliases:
        names = list(by_name)
        raise StudyError(f"the model has {len(names)} outputs: {listed(names)}. Choose one, as in output: {names[0]}.")
    if (output := {**aliases, **by_name}.get(asked or "0")) is None:
        raise StudyError(f"unknown output '{asked}'. {suggest(str(asked), by_name)}")
    return output


@dataclass(frozen=True)
class OutputForm:
    """How logits are read from an output."""

    kind: Head  # of one pixel, for a segmentation
    units: int
    is_map: bool
    are_probabilities: bool  # that come from no single softmax or sigmoid, as an ensemble's do
    is_assumed: bool  # they are bare logits, which are taken for a softmax's but may be those of sigmoids
    is_claimed: bool  # only the study's `head` says that they are logits

    @property
    def head(self) -> Head:
        return "segmentation" if self.is_map else self.kind


def head_for(problem_type: object) -> str | None:
    """A model of transformers says what its logits were trained as."""
    return {"multi_label_classification": "sigmoid", "regression": "regression"}.get(str(problem_type))


def is_map(shape: Sequence[int | None]) -> bool:
    return sum(size != 1 for size in shape) > 1


def _is_mask(shape: Sequence[int | None], image: Sequence[int]) -> bool:
    """A map of one class may lack the axis for classes."""
    if not (len(shape) == len(image) > 1 and is_map(shape)):
        return False
    sides = sorted(size or side for size, side in zip(shape, image, strict=True))
    return len({side / size for size, side in zip(sides, sorted(image), strict=True)}) == 1


def form_of(
    shape: Sequence[Any],
    image: Sequence[int],
    ending: str | None,
    origin: Origin,
    mixture: str | None,
    spec: NetworkSpec,
) -> OutputForm:
    """`shape` is that of one image's output, and `image` has the input's sides. A map has its classes last."""
    units = shape[-1] if is_map(shape) else None if None in shape else math.prod(shape)
    units = 1 if _is_mask(shape, image) else units
    is_stated = bool(ending or mixture or spec.head)
    is_fine = len(shape) == len(image) + 1 and all(
        (size or side) * COARSEST >= side for size, side in zip(shape, image, strict=False)
    )
    if not units or (
        is_map(shape) and (spec.head == "regression" or not (is_stated or (is_fine and origin == "weighing")))
    ):
        raise StudyError(
            f"the model's output has the shape {tuple(shape)}, not one score per class. {INCLUDE_HEAD} If it has the "
            "logits of a segmentation, give head: softmax or sigmoid."
        )
    kind = head_of(ending or mixture, origin, units, spec)
    is_assumed = kind == "softmax" and not is_stated and not is_map(shape)
    is_claimed = origin == "other" and not (ending or mixture) and kind != "regression"
    return OutputForm(kind, units, is_map(shape), bool(mixture) and kind != "regression", is_assumed, is_claimed)


def mixture_in(values: NDArray[Any], is_of_sigmoids: bool) -> str | None:
    """ "softmax" or "sigmoid", where these outputs for some images are probabilities of that kind."""
    rows = values.reshape(-1, values.shape[-1] if is_map(values.shape[1:]) else values[0].size)
    if not 0 <= rows.min() <= rows.max() <= 1 + 1e-5:
        return None
    is_whole = rows.shape[1] > 1 and np.allclose(rows.sum(axis=1), 1, atol=1e-4)
    return "sigmoid" if is_of_sigmoids else "softmax" if is_whole else None


def head_of(ending: str | None, origin: Origin, units: int, spec: NetworkSpec) -> Head:
    """`ending` is "softmax" or "sigmoid" where the model itself ends in one."""
    if ending and spec.head not in (None, ending, "regression"):
        raise StudyError(f"the study says head: {spec.head}, but the model ends in a {ending}. Remove head.")
    if origin == "squashing" and not ending and spec.head in ("softmax", "sigmoid"):
        raise StudyError(NO_LOGITS)
    kind = spec.head or ending or _unstated_kind(origin, units, spec)
    if (kind, units) == ("softmax", 1):
        raise StudyError("a softmax over one unit is always 1. One unit for two classes needs a sigmoid.")
    if kind == "sigmoid":
        return "binary" if units == 1 else "sigmoids"
    return "softmax" if kind == "softmax" else "regression"


def _unstated_kind(origin: Origin, units: int, spec: NetworkSpec) -> str:
    if units == 1 and spec.output is not None:
        return "regression"
    if units == 1:
        raise StudyError(
            "the model ends in one unit with no sigmoid. Give head: sigmoid if that is the logit of label 1, or "
            "head: regression if it is a number to predict."
        )
    if origin == "squashing":
        raise StudyError(NO_LOGITS)
    if origin == "other":
        raise StudyError(
            f"the model seems to have no classifier head: its {units} outputs do not come straight from a Dense or "
            f"Linear layer. {INCLUDE_HEAD} If they are logits or numbers to predict, say so with head: softmax, "
            "sigmoid or regression."
        )
    if units >= NARROWEST_EMBEDDING and not units % EMBEDDING_STEP:
        raise StudyError(
            f"the model's {units} outputs look like an embedding, not like classes. Give it with its classifier head, "
            "or the whole of a CLIP model with labels. If they are classes, say so with head: softmax or sigmoid."
        )
    return "softmax"
