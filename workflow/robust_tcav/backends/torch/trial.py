"""Trying a module on made-up images, to find what it takes and to refuse one whose answers are not repeatable."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import nn

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.borrowing import CPU, BorrowedModule, tensors_of
from robust_tcav.backends.torch.feeding import Feeder, Hook, frames_first, image_parameter
from robust_tcav.backends.torch.survey import SCIKIT_HEAD, Survey, keeps_frames_apart, survey
from robust_tcav.core.extras import cure_for_import
from robust_tcav.core.messages import StudyError, cause_of
from robust_tcav.images.further_inputs import columns_of

# Convolutions are about a third faster with the channels last in memory, but a model that calls view() may fail.
LAYOUTS = (torch.channels_last, torch.contiguous_format)
FIRST_WEIGHTS, MOST_VALUES = 3, 2**26
NOT_REPEATABLE = (
    "the model gives one image different answers, even in eval mode: it is random, or it depends on the rest of the "
    "batch. Pass training=self.training to F.dropout, and let BatchNorm track its running statistics."
)


@dataclass(frozen=True)
class Trial:
    borrowed: BorrowedModule
    shape: tuple[int, ...]  # of one image, with its channels last
    layout: torch.memory_format
    fewest_images: int  # two, for a model that loses the batch's axis to squeeze()
    survey: Survey


def try_out(model: nn.Module, size: Sequence[int], spec: NetworkSpec, is_classifier: bool) -> Trial:
    """On the device where the model is. It runs in its own precision only if it insists, as with x.half() inside."""
    floats = [tensor for tensor in tensors_of(model) if tensor.is_floating_point()]
    device = next((tensor.device for tensor in floats if tensor.is_cuda), CPU)
    errors = []
    mixing_frames = []
    precisions = dict.fromkeys([torch.float32, *(tensor.dtype for tensor in floats)])
    image = image_parameter(model, spec)
    columns = len(columns_of(spec.inputs))
    has_two_ways = bool(spec.inputs) or len(size) == 3
    ways = product(precisions, _shapes(model, size), [True, False][: 1 + has_two_ways], LAYOUTS)
    for precision, (channels, *sides), is_usual_way, layout in ways:
        if layout == torch.channels_last and len(sides) != 2:
            continue
        feeder: Hook | None = None if is_usual_way else frames_first
        if spec.inputs:
            feeder = Feeder(spec, image, channels, layout, keeps_axis=is_usual_way)
        with BorrowedModule(model, precision, False, feeder).on(device, with_gradients=True):
            images = torch.rand(2, channels + columns, *sides, generator=torch.Generator().manual_seed(0))
            images = images.to(device, precision, memory_format=layout)
            try:
                found = survey(model, images.clone(), spec, is_classifier)
            except StudyError:
                raise
            except Exception as error:  # it may be the user's own code
                if layout != torch.channels_last:
                    errors.append(error)
                continue
            fewest = _fewest(model, images, found)
            is_in_order = keeps_frames_apart(model, images, found.taps)
        trial = Trial(BorrowedModule(model, precision, spec.tf32, feeder), (*sides, channels), layout, fewest, found)
        if is_in_order:
            return trial
        mixing_frames.append(trial)
    if mixing_frames:  # in every order, so it does that on purpose
        return mixing_frames[0]
    cause = next((error for error in errors if "channels" not in str(error)), errors[0])
    sides_text = " × ".join(map(str, [*size, *size] if len(size) == 1 else size))
    raise StudyError(
        f"the model does not run on a batch of {sides_text} images, channels first ({cause_of(cause)}). {_cure(cause)}"
    ) from cause


def _cure(error: Exception) -> str:
    if isinstance(error, ImportError):
        return cure_for_import(error)
    if re.search(r"numpy|NumPy", str(error)):
        return f"It leaves PyTorch on the way, so it has no gradients. {SCIKIT_HEAD}"
    if re.search(r"input_ids|required positional argument|NoneType", str(error)):
        return "It needs more than images. Wrap it in a module whose forward takes the images alone."
    if re.search(r"size|shape|dimension|channels|unpack", str(error), re.IGNORECASE):
        return "Check size."
    return "Correct its forward method, which must take such a batch of floats."


def _shapes(model: nn.Module, size: Sequence[int]) -> list[tuple[int, ...]]:
    """What it may take, with the channels first: colour or grey images, or what its first weights suit.

    One number is each side's, or else the length of a vector.
    """
    weights = (weight for name, weight in model.named_parameters() if name.endswith("weight"))
    kernels = [weight.shape for weight in weights if not nn.parameter.is_lazy(weight) and weight.ndim > 1][
        :FIRST_WEIGHTS
    ]
    if len(size) > 1:
        return [
            *dict.fromkeys(
                (channels, *size) for channels in (3, 1, *(kernel[1] for kernel in kernels if len(kernel) > 2))
            )
        ]
    vectors = [tuple(size) for kernel in kernels[:1] if kernel[1:] == tuple(size)]
    suited = [(kernel[1], *[*size] * (len(kernel) - 2)) for kernel in kernels if len(kernel) > 2]
    shapes = [*vectors, (3, *size, *size), (1, *size, *size), *suited, tuple(size)]
    return [shape for shape in dict.fromkeys(shapes) if math.prod(shape) <= MOST_VALUES]


def _fewest(model: nn.Module, images: torch.Tensor, found: Survey) -> int:
    """The first image's logits must be the same in another batch."""
    try:
        fewest = 1
        logits = found.ending.logits(model, images[:1].clone())
    except (RuntimeError, IndexError, ValueError):
        fewest = 2
        logits = found.ending.logits(model, images[[0, 0]])
    tolerance = max(1e-3, 8 * torch.finfo(images.dtype).eps) * found.logits[0].nan_to_num().abs().max()
    if (logits[0] - found.logits[0]).nan_to_num().abs().max() > tolerance + 1e-6:
        raise StudyError(NOT_REPEATABLE)
    return fewest
