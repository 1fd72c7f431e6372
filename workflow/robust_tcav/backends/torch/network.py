"""A PyTorch module behind the `Network` protocol, which documents its methods."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from robust_tcav.backends.heads import head_for
from robust_tcav.backends.outputs import Target
from robust_tcav.backends.protocol import Pass, SourceDefaults, Structure
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.borrowing import CPU, tensors_of
from robust_tcav.backends.torch.folding import Folding, folding_of
from robust_tcav.backends.torch.libraries import versions_behind
from robust_tcav.backends.torch.operations import Relus
from robust_tcav.backends.torch.sources import as_classifier, load_model, unwrapped
from robust_tcav.backends.torch.taps import Output, Visit, tapped
from robust_tcav.backends.torch.trial import try_out
from robust_tcav.core.blocks import Values
from robust_tcav.core.messages import StudyError, cause_of
from robust_tcav.images.arrays import IMAGENET_NUMBERS
from robust_tcav.images.further_inputs import columns_of


class _FarEnough(BaseException):
    """Ends a pass at the last layer that is needed. A model's own `except Exception` must not catch it."""


class TorchNetwork:
    def __init__(self, spec: NetworkSpec, model: Any = None) -> None:
        if spec.named_preprocess:
            raise StudyError(
                f"preprocess: {spec.named_preprocess} names a Keras application's preprocessing. For PyTorch, give the "
                f"numbers of your Normalize, as in {IMAGENET_NUMBERS}."
            )
        loaded = load_model(spec) if model is None else (unwrapped(model), SourceDefaults())
        self.model, self.defaults = as_classifier(*loaded, spec)
        problem = getattr(getattr(self.model, "config", None), "problem_type", None)
        self._spec = spec.model_copy(update={"head": spec.head or head_for(problem)})
        self.name = type(self.model).__name__
        self.versions = versions_behind(self.model)
        self.input_shape: tuple[Any, ...] = (None, None, 3)
        # A module declares no input, so its channels are found by trying.
        if size := spec.size or self.defaults.size:
            self.trial = try_out(self.model, size, self._spec, self.defaults.pretrained)
            self._survey = self.trial.survey
            self.input_shape = (*[None] * (len(self.trial.shape) - 1), self.trial.shape[-1])
        self._skips_start: dict[str, bool] = {}
        self._folds: dict[tuple[str, ...], bool] = {}  # by the layers that are asked for

    def uses_gpu(self) -> bool:
        return bool(self.device.type == "cuda")

    def survey(self, input_shape: Sequence[int]) -> Structure:
        self._shape = input_shape
        form = self._survey.ending.form
        return Structure(
            self._survey.layers,
            self._survey.logits.shape[1],
            form.head,
            head_is_assumed=form.is_assumed,
            head_is_claimed=form.is_claimed,
            are_probabilities=form.are_probabilities,
            layer_types={type(module) for module in self.model.modules()},
        )

    def weights(self) -> Iterator[NDArray[Any]]:
        for tensor in tensors_of(self.model):
            yield (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)

    def has_relu(self) -> bool:
        return self._survey.has_relu

    def run(
        self, inputs: Values, layers: Sequence[str], labels: NDArray[np.int32], target: Target, to_the_end: bool
    ) -> Pass:
        folding = self._folding_for(layers)
        with self.passing(with_gradients=labels.shape[1] > 0), folding:
            images = self._images(inputs)
            found, logits = self._activations(images, layers, to_the_end)

            def by_layer(tensors: Sequence[torch.Tensor]) -> dict[str, Values]:
                taps = zip(layers, (self._survey.taps[layer] for layer in layers), tensors, strict=True)
                return {layer: _array(tap.arranged(tensor, len(images)), inputs) for layer, tap, tensor in taps}

            gradients = [
                by_layer(_gradients(logits, found, self._target_gradient(logits, column, target), keeps_graph=True))
                for column in labels.T
            ]
            return Pass(by_layer(found), gradients, None if logits is None else _array(logits, inputs))

    def continue_from(self, layer: str, activations: Values, inputs: Values) -> Values:
        folding = self._folding_for([layer])
        with self.passing(with_gradients=False), folding:
            return _array(self.continued(layer, activations, inputs), inputs)

    def continued(self, layer: str, activations: Values, inputs: Values) -> torch.Tensor:
        if layer not in self._skips_start:
            self._skips_start[layer] = self._can_skip_start(layer, activations[:1], inputs[:1])
        images = self._images(inputs[:1] if self._skips_start[layer] else inputs)
        return self._continued(layer, self._tensor(activations), images)

    def parameters_after(self, layer: str) -> list[torch.Tensor]:
        """Those that the logits depend on, and the layer does not."""
        with self.passing(with_gradients=True):
            parameters = [
                parameter.requires_grad_() for parameter in self.model.parameters() if parameter.is_floating_point()
            ]
            images = self._images(np.zeros((1, *self._shape), np.float32))
            [found], logits = self._activations(images, [layer], to_the_end=True)
            before, every = (
                torch.autograd.grad(tensor.sum(), parameters, retain_graph=True, allow_unused=True)
                if parameters
                else ()
                for tensor in (found, logits)
                if tensor is not None
            )
        reached = zip(parameters, before, every, strict=True)
        return [name for name, by_layer, by_logits in reached if by_layer is None and by_logits is not None]

    def layer_gradients(self, inputs: Values, directions: Mapping[str, Values]) -> tuple[Values, Values]:
        with self.passing(with_gradients=True):
            images = self._images(inputs).requires_grad_()
            found, _ = self._activations(images.clone(), list(directions), to_the_end=False)
            total = torch.zeros(len(images), device=self.device)
            for (layer, vectors), tensor in zip(directions.items(), found, strict=True):
                flat = self._survey.taps[layer].arranged(tensor, len(images)).reshape(len(images), -1)
                total = total + (flat * self._tensor(vectors)).sum(1)
            [gradients] = _gradients(total, [images], torch.ones_like(total))
            return _array(total, inputs), _array(gradients.movedim(1, -1), inputs)

    def class_gradients(self, inputs: Values, label: int, target: Target, guided: bool) -> tuple[Values, Values]:
        with self.passing(with_gradients=True):
            images = self._images(inputs).requires_grad_()
            with Relus(guided) if guided else nullcontext():
                logits = self._survey.ending.logits(self.model, images.clone())  # which the model may overwrite
            upstream = self._target_gradient(logits, np.full(len(inputs), label), target)
            return _array(logits, inputs), _array(_gradients(logits, [images], upstream)[0].movedim(1, -1), inputs)

    def _folding_for(self, layers: Sequence[str]) -> AbstractContextManager[Any]:
        """Only if it leaves these layers and the logits as they are. It would not, for a convolution's own output."""
        if (key := tuple(layers)) not in self._folds:
            self._folds[key] = bool(self._folding) and self._is_unchanged_by(self._folding, layers)
        return self._folding if self._folds[key] else nullcontext()

    @cached_property
    def _folding(self) -> Folding:
        if self.uses_gpu() or self.trial.layout != torch.channels_last or not self._survey.has_norms:
            return Folding()
        with self.passing(with_gradients=True):
            return folding_of(partial(self._survey.ending.logits, self.model), self._sample())

    def _is_unchanged_by(self, folding: Folding, layers: Sequence[str]) -> bool:
        with self.passing(with_gradients=False):
            plain, logits = self._activations(self._sample(), layers, to_the_end=True)
            with folding:
                folded, own_logits = self._activations(self._sample(), layers, to_the_end=True)
        pairs: Any = zip([*plain, logits], [*folded, own_logits], strict=True)
        return all(
            (result - expected).nan_to_num().norm() <= 1e-5 * expected.nan_to_num().norm() for expected, result in pairs
        )

    def _sample(self) -> torch.Tensor:
        shape = (1, *self._shape[:-1], self._shape[-1] + len(columns_of(self._spec.inputs)))
        return self._images(np.random.default_rng(0).random(shape, np.float32))

    def _activations(
        self, images: torch.Tensor, layers: Sequence[str], to_the_end: bool
    ) -> tuple[list[torch.Tensor], torch.Tensor | None]:
        """The layers' outputs as their modules gave them, and the logits."""
        wanted = [self._survey.taps[layer].output for layer in layers]
        found = {}
        logits = None

        def keep(output: Output, tensor: torch.Tensor) -> torch.Tensor:
            if output not in wanted:
                return tensor
            found[output] = tensor.clone().requires_grad_() if torch.is_grad_enabled() else tensor.clone()
            if not to_the_end and len(found) == len(wanted):
                raise _FarEnough
            return found[output].clone()  # an in-place ReLU may overwrite it

        with suppress(_FarEnough):
            logits = self._logits(images, wanted, keep)
        return [found[output] for output in wanted], logits

    def _continued(self, layer: str, activations: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        tap = self._survey.taps[layer]

        def replace(output: Output, tensor: torch.Tensor) -> torch.Tensor:
            return tap.restored(activations, like=tensor) if output == tap.output else tensor

        return self._logits(images, [tap.output], replace, self._survey.ending.predicted(self.model, images.clone()))

    def _can_skip_start(self, layer: str, activations: Values, inputs: Values) -> bool:
        """A module cannot be entered halfway. But where nothing bypasses the layer, one image is enough to get there,
        and the whole batch can join at that point. A model that has noted the batch's size fails this trial.
        """
        if not self._survey.taps[layer].is_bottleneck or self._spec.inputs or self._survey.ending.form.is_map:
            return False
        three = self._tensor(activations.repeat(3, axis=0))
        expected = self._continued(layer, three, self._images(np.concatenate([inputs, -inputs, 0 * inputs])))
        with suppress(Exception):
            return bool(torch.equal(self._continued(layer, three, self._images(inputs)), expected))
        return False

    def _logits(
        self, images: torch.Tensor, outputs: Sequence[Output], visit: Visit, predicted: torch.Tensor | None = None
    ) -> torch.Tensor:
        with tapped({output.path: self.model.get_submodule(output.path) for output in outputs}, visit):
            return self._survey.ending.logits(self.model, images, predicted)

    def _target_gradient(self, logits: torch.Tensor, labels: NDArray[Any], target: Target) -> torch.Tensor:
        """The target's gradient with respect to the logits. Under a softmax, log-odds are logit − logsumexp(others)."""
        direction = torch.nn.functional.one_hot(self._tensor(labels).long(), logits.shape[1]).double()
        if (target, self._survey.ending.form.head) == ("log_odds", "softmax"):
            direction -= logits.detach().double().masked_fill(direction > 0, -torch.inf).softmax(1)
        return direction.float()

    def _tensor(self, batch: NDArray[Any]) -> torch.Tensor:
        """A copy on the device. A lone image is doubled for a model that needs two."""
        batch = batch.repeat(2, axis=0) if len(batch) < self.trial.fewest_images else batch
        return torch.tensor(np.ascontiguousarray(batch), device=self.device)

    def _images(self, inputs: Values) -> torch.Tensor:
        images = self._tensor(inputs).movedim(-1, 1)
        return images.to(self.trial.borrowed.precision).clone(memory_format=self.trial.layout)

    @cached_property
    def device(self) -> torch.device:
        model_device = next((tensor.device for tensor in tensors_of(self.model)), CPU)
        if self._spec.device in ("auto", "cuda") and model_device.type == "cuda":
            return model_device
        number = self._spec.gpu_among(torch.cuda.device_count(), "PyTorch")
        return CPU if number is None else torch.device("cuda", number)

    @contextmanager
    def passing(self, with_gradients: bool) -> Iterator[None]:
        device = self.device
        try:
            with self.trial.borrowed.on(device, with_gradients):
                yield
        except (StudyError, MemoryError):
            raise
        except Exception as error:  # it may be the user's own code
            if isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error):
                raise MemoryError from None
            if "torch.utils.checkpoint" in str(error):
                raise StudyError(
                    "The model uses gradient checkpointing. Turn that off, or use it only in training."
                ) from error
            cure = "Try device: cpu." if self.uses_gpu() else "It must run on any batch, with gradients."
            raise StudyError(f"The model failed on {device} ({cause_of(error)}). {cure}") from error


def _gradients(
    of: torch.Tensor, at: Sequence[torch.Tensor], upstream: torch.Tensor, keeps_graph: bool = False
) -> Sequence[torch.Tensor]:
    gradients: Sequence[torch.Tensor] = torch.autograd.grad(of, at, upstream, keeps_graph, materialize_grads=True)
    return gradients


def _array(tensor: torch.Tensor, inputs: Values) -> Values:
    values: Values = tensor[: len(inputs)].float().contiguous().numpy(force=True)
    return values
