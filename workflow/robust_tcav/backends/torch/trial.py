"""Trying a module on made-up images, to find what it takes and to refuse one whose answers are not repeatable."""

from dataclasses import dataclass
from itertools import product

import torch
from torch import nn

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.borrowing import CPU, BorrowedModule, tensors_of
from robust_tcav.backends.torch.survey import Survey, survey
from robust_tcav.core.messages import StudyError, cause_of

# Convolutions are about a third faster with the channels last in memory, but a model that calls view() may fail.
LAYOUTS = (torch.channels_last, torch.contiguous_format)
NOT_REPEATABLE = (
    "the model gives one image different answers, even in eval mode: it is random, or it depends on the rest of the "
    "batch. Pass training=self.training to F.dropout, and let BatchNorm track its running statistics."
)


@dataclass(frozen=True)
class Trial:
    borrowed: BorrowedModule
    channels: int
    layout: torch.memory_format
    fewest_images: int  # two, for a model that loses the batch's axis to squeeze()
    survey: Survey


def try_out(model: nn.Module, size: tuple[int, int], spec: NetworkSpec, is_classifier: bool) -> Trial:
    """On the device where the model is. It runs in its own precision only if it insists, as with x.half() inside."""
    floats = [tensor for tensor in tensors_of(model) if tensor.is_floating_point()]
    device, errors = next((tensor.device for tensor in floats if tensor.is_cuda), CPU), []
    precisions = dict.fromkeys([torch.float32, *(each.dtype for each in floats)])
    for precision, channels, layout in product(precisions, (3, 1), LAYOUTS):
        borrowed = BorrowedModule(model, precision, tf32=False)
        with borrowed.on(device, with_gradients=True):
            images = torch.rand(2, channels, *size, generator=torch.Generator().manual_seed(0))
            images = images.to(device, precision, memory_format=layout)
            try:
                found = survey(model, images.clone(), spec, is_classifier)
            except StudyError:
                raise
            except Exception as error:  # it may be the user's own code
                errors.append(error)
                continue
            fewest = _fewest(model, images, found)
        return Trial(BorrowedModule(model, precision, spec.tf32), channels, layout, fewest, found)
    plain = errors[len(LAYOUTS) - 1 :: len(LAYOUTS)]
    cause = next((error for error in plain if "channels" not in str(error)), plain[0])
    raise StudyError(
        f"the model does not run on a batch of {size[0]} × {size[1]} images with 3 channels or 1, channels first "
        f"({cause_of(cause)}). Check size."
    ) from cause


def _fewest(model: nn.Module, images: torch.Tensor, found: Survey) -> int:
    """The first image's logits must be the same in another batch."""
    try:
        fewest, logits = 1, found.ending.logits(model, images[:1].clone())
    except (RuntimeError, IndexError, ValueError):
        fewest, logits = 2, found.ending.logits(model, images[[0, 0]])
    tolerance = max(1e-3, 8 * torch.finfo(images.dtype).eps) * found.logits[0].abs().max()
    if (logits[0] - found.logits[0]).abs().max() > tolerance + 1e-6:
        raise StudyError(NOT_REPEATABLE)
    return fewest
