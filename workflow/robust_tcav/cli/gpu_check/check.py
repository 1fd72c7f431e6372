"""Running each step on the CPU and on another device, and saying whether they agree."""

import tempfile
import traceback
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.reference import gpu_names
from robust_tcav.cli.gpu_check.steps import Example, Numbers, Steps
from robust_tcav.cli.gpu_check.timing import time_extraction
from robust_tcav.core.messages import StudyError, cause_of, counted, listed
from robust_tcav.core.settings import checked

NO_GPU = (
    "PyTorch {} finds no GPU. Install a build of it for CUDA, or give --device cpu to check the CPU against itself."
)


def check_gpu(device: str, timed_images: int, say: Callable[[str], None]) -> bool:
    """Whether all steps agree."""
    spec = checked(NetworkSpec, {"device": device})
    names = gpu_names()
    if spec.device != "cpu" and not names:
        raise StudyError(NO_GPU.format(version("torch")))
    number = spec.gpu_among(len(names), "PyTorch")
    device, title = ("cpu", "the CPU") if number is None else (f"cuda:{number}", names[number])
    say(f"Checking {title} against the CPU, with PyTorch {version('torch')}.")
    example = Example()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        failed = failed_steps(Steps(example, "cpu", Path(first)), Steps(example, device, Path(second)), say)
        if failed:
            say(f"FAIL: {listed(failed, len(failed))}. Give device: cpu until this is fixed.")
            return False
        say("PASS: every step agrees.")
        seconds = time_extraction(device, timed_images, Path(second))
    say(
        f"Extracting {counted(timed_images, 'image')} with ResNet-18 took {seconds.extraction:.2f} s, which is "
        f"{seconds.extraction / seconds.bare_loop:.2f} times as long as a bare loop ({seconds.bare_loop:.2f} s)."
    )
    return True


def failed_steps(reference: Steps, checked_steps: Steps, say: Callable[[str], None]) -> list[str]:
    """A step that breaks does not stop the others, so that one run shows every fault."""
    failed = []
    for (title, expected, limit), (_, found, _) in zip(reference.each(), checked_steps.each(), strict=True):
        try:
            agrees, reason = compared(expected(), found(), limit)
        except Exception as error:
            traceback.print_exc()
            agrees, reason = False, cause_of(error)
        say(f"  {title:<18}{'agrees' if agrees else 'FAILS':<8}{reason}")
        if not agrees:
            failed.append(title)
    return failed


def compared(expected: Numbers, found: Numbers, limit: float) -> tuple[bool, str]:
    """Whether they agree, and why."""
    is_known = ~np.isnan(expected.values)
    if not is_known.any():
        return False, "the CPU gave no numbers to compare"
    if not np.array_equal(is_known, ~np.isnan(found.values)):
        return False, "the devices did not give the same set of numbers"
    if list(found.findings) != list(expected.findings):
        return False, f"the findings are {list(found.findings)}, and on the CPU {list(expected.findings)}"
    difference = np.abs(found.values - expected.values)[is_known].max()
    reason = f"largest difference {difference:.1e} of {is_known.sum():,} numbers (limit {limit:.0e})"
    return bool(difference <= limit), reason
