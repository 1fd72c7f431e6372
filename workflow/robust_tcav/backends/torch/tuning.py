"""The `Tuner` protocol for PyTorch. Its own weights stand in for the module's during a pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch

from robust_tcav.backends.input_record import InputRecord
from robust_tcav.backends.projection import Projection
from robust_tcav.backends.torch.exporting import export
from robust_tcav.backends.torch.network import TorchNetwork
from robust_tcav.core.blocks import Values


class TorchTuner:
    def __init__(self, network: TorchNetwork, layer: str) -> None:
        self._network, self._layer = network, layer
        self._parameters = network.parameters_after(layer)
        with network.passing(with_gradients=False):
            self._weights = [parameter.detach().clone() for parameter in self._parameters]

    def weights(self) -> list[Values]:
        return [weight.float().numpy(force=True).copy() for weight in self._weights]

    def start(self, weights: Sequence[Values], rates: Sequence[float]) -> None:
        for weight, values in zip(self._weights, weights, strict=True):
            weight.copy_(torch.from_numpy(values))
        groups = [{"params": [weight], "lr": rate} for weight, rate in zip(self._weights, rates, strict=True)]
        self._optimiser = torch.optim.Adam(groups, fused=True)
        self._rates = rates

    def step(self, activations: Values, inputs: Values, loss_gradient: Callable[[Values], Values], pace: float) -> None:
        with self._network.passing(with_gradients=True), self._in_place(self._weights):
            for parameter in self._parameters:
                parameter.requires_grad_()
            logits = self._network.continued(self._layer, activations, inputs)
            upstream = logits.new_tensor(loss_gradient(logits.numpy(force=True)))
            gradients = torch.autograd.grad(logits, self._parameters, upstream, materialize_grads=True)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = torch.empty_like(weight).copy_(gradient)  # the fused step needs one memory layout
        for group, rate in zip(self._optimiser.param_groups, self._rates, strict=True):
            group["lr"] = pace * rate
        self._optimiser.step()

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
