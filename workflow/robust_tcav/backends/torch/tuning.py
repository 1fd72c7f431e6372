"""The `Tuner` protocol for PyTorch. Its own weights stand in for the module's during a pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import torch

from robust_tcav.backends.input_record import InputRecord
from robust_tcav.backends.projection import Projection
from robust_tcav.backends.torch.exporting import export
from robust_tcav.backends.torch.network import TorchNetwork
from robust_tcav.backends.torch.precision import has_bfloat16
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError

FEWEST_FOR_BFLOAT16 = 10**6  # tuned weights: a smaller network spends more on converting than it saves
MOST_ROUNDING = 0.05  # of how far the logits differ among the images of a batch


class TorchTuner:
    def __init__(self, network: TorchNetwork, layer: str) -> None:
        self._network, self._layer = network, layer
        self._parameters = network.parameters_after(layer)
        with network.passing(with_gradients=False):
            self._weights = [parameter.detach().clone() for parameter in self._parameters]
        self._uses_bfloat16: bool | None = None  # the first step decides

    def weights(self) -> list[Values]:
        return [weight.float().numpy(force=True).copy() for weight in self._weights]

    def start(self, weights: Sequence[Values], rates: Sequence[float]) -> None:
        for weight, values in zip(self._weights, weights, strict=True):
            weight.copy_(torch.from_numpy(values))
        groups = [{"params": [weight], "lr": rate} for weight, rate in zip(self._weights, rates, strict=True)]
        self._optimiser = torch.optim.Adam(groups, fused=True)
        self._rates = rates

    def step(self, activations: Values, inputs: Values, loss_gradient: Callable[[Values], Values], pace: float) -> None:
        if self._uses_bfloat16 is None:
            self._uses_bfloat16 = self._gains_from_bfloat16(activations, inputs)
        _, gradients = self._forward_and_back(activations, inputs, loss_gradient, self._uses_bfloat16)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = torch.empty_like(weight).copy_(gradient)  # the fused step needs one memory layout
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = pace * rate
        self._optimiser.step()

    def _forward_and_back(
        self, activations: Values, inputs: Values, loss_gradient: Callable[[Values], Values], in_bfloat16: bool
    ) -> tuple[Values, Sequence[torch.Tensor]]:
        """The logits, and the weights' gradients. The weights themselves stay in float32."""
        with self._network.passing(with_gradients=True), self._in_place(self._weights):
            for parameter in self._parameters:
                parameter.requires_grad_()
            with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
                logits = self._network.continued(self._layer, activations, inputs)
            values = logits.numpy(force=True)
            upstream = logits.new_tensor(loss_gradient(values))
            return values, torch.autograd.grad(logits, self._parameters, upstream, materialize_grads=True)

    def _gains_from_bfloat16(self, activations: Values, inputs: Values) -> bool:
        """On a CPU that has it, a step takes half the time. The model must run in it, and give much the same logits."""
        is_large = sum(weight.numel() for weight in self._weights) >= FEWEST_FOR_BFLOAT16
        if self._network.uses_gpu() or not (is_large and has_bfloat16(self._network.device)):
            return False
        exact = self.logits(activations, inputs)
        with suppress(StudyError):
            rounded, _ = self._forward_and_back(activations, inputs, np.ones_like, in_bfloat16=True)
            return bool(np.linalg.norm(rounded - exact) <= MOST_ROUNDING * np.linalg.norm(exact - exact.mean(axis=0)))
        return False

    def logits(self, activations: Values, inputs: Values) -> Values:
        with self._network.passing(with_gradients=False), self._in_place(self._weights):
            logits = self._network.continued(self._layer, activations, inputs)
            values: Values = logits[: len(inputs)].numpy(force=True)
            return values

    def save(self, path: Path, projection: Projection | None, record: InputRecord) -> None:
        trial = self._network.trial
        framing = record.framing
        device = self._network.device
        images = torch.zeros(2, framing.channels, *framing.sides, dtype=trial.borrowed.precision, device=device)
        with torch.inference_mode(False), trial.borrowed.moved(device), self._in_place(self._weights):
            export(self._network.model, images, self._layer, trial.survey.taps[self._layer], projection, path, record)

    @contextmanager
    def _in_place(self, weights: Sequence[torch.Tensor]) -> Iterator[None]:
        with ExitStack() as undo:
            for parameter, weight in zip(self._parameters, weights, strict=True):
                undo.callback(setattr, parameter, "data", parameter.data)
                parameter.data = weight
            yield
