"""What a deep learning framework must provide. Arrays are NumPy's. Images and feature maps have channels last."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from robust_tcav.backends.hub_files import Snapshot
from robust_tcav.backends.info import LayerInfo
from robust_tcav.backends.input_record import InputRecord
from robust_tcav.backends.outputs import Head, Target
from robust_tcav.backends.projection import Projection
from robust_tcav.backends.scaling import Scaling
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.blocks import Values


@dataclass(frozen=True)
class SourceDefaults:
    """What a model's source says of its input and classes. The study's own keys take precedence."""

    scaling: Scaling | None = None
    size: tuple[int, ...] | None = None
    interpolation: str = "bilinear"
    class_names: list[str] | None = None
    pretrained: bool = False
    resize: str | None = None  # else a pretrained model's images are cropped, and others stretched
    crop_share: float = 1  # of the resized image's sides, which are then cropped to the model's
    fill: tuple[int, ...] = ()  # the colour of padding, unless it is black
    antialias: bool = True
    head: str | None = None
    has_preprocessor: bool = False  # the scaling is a part of the model, whose own input runs from 0 to 255
    snapshot: Snapshot | None = None  # of a hub's repository
    variant: str = ""  # where the same source and weights can be built in more than one way


class Structure(NamedTuple):
    layers: list[LayerInfo]  # in the order in which they finish; mark as `suggested` those to use by default
    class_count: int
    head: Head  # "binary" is a single sigmoid, and "sigmoids" several independent ones
    rescales: bool = False  # one of its layers expects pixels up to 255, and scales them down
    is_transposed: bool = False  # a Keras layer has its channels first, and is stored with them last
    head_is_assumed: bool = False  # it returns bare logits, and nothing says that they are a softmax's
    head_is_claimed: bool = False  # only the study says that its outputs are logits
    are_probabilities: bool = False  # its outputs, and not from one last softmax or sigmoid
    layer_types: Collection[type] = ()  # the classes of the model and its layers


class Pass(NamedTuple):
    """One batch's way through the network."""

    activations: dict[str, Values]  # by layer
    gradients: list[dict[str, Values]]  # by column of the labels, then by layer
    logits: Values | None


class Tuner(Protocol):
    """Trains a copy of the weights that come after one layer. The model stays in inference mode, and is not changed.

    `activations` and `inputs` are those of `Network.continue_from`.
    """

    def weights(self) -> list[Values]:
        """As they now stand."""

    def start(self, weights: Sequence[Values], rates: Sequence[float]) -> None:
        """Go on from these weights, with a fresh Adam that has a learning rate for each."""

    def step(self, activations: Values, inputs: Values, loss_gradient: Callable[[Values], Values], pace: float) -> None:
        """`loss_gradient` gives the loss's gradient with respect to the logits. `pace` multiplies the rates."""

    def logits(self, activations: Values, inputs: Values) -> Values: ...

    def save(self, path: Path, projection: Projection | None, record: InputRecord) -> None:
        """The whole model, with the projection behind the layer, as a file that the framework alone can open."""


class Network(Protocol):
    """A loaded model, in inference mode. `inputs` are a preprocessed batch, and `survey` is called first.

    The columns of `spec.inputs` follow an image's own channels, as `further_inputs.sources_of` places them.

    A method raises MemoryError for a batch that is too large, and is then called again with half of it.
    """

    name: str
    defaults: SourceDefaults
    input_shape: tuple[Any, ...]  # up to three sides, and the channels; a side of None is left to the study
    versions: dict[str, str]  # of the framework's libraries, for the report
    model: Any  # the framework's own object

    def uses_gpu(self) -> bool:
        """Only this and the passes insist on `spec.device`, so that a machine without a GPU can describe the model."""

    def survey(self, input_shape: Sequence[int]) -> Structure:
        """List the layers and describe the output, for images of these sides and channels."""

    def weights(self) -> Iterator[NDArray[Any]]:
        """In a fixed order, since their digest identifies the model."""

    def run(
        self, inputs: Values, layers: Sequence[str], labels: NDArray[np.int32], target: Target, to_the_end: bool
    ) -> Pass:
        """One forward pass for all layers, and one backward pass for each column of `labels` (images × any).

        `outputs.py` defines the logits and the target. The logits are needed only if `to_the_end`.
        """

    def continue_from(self, layer: str, activations: Values, inputs: Values) -> Values:
        """The logits when the layer gives these flattened activations.

        A skip connection that bypasses the layer still carries what `inputs` give it, as it does for the gradient.
        A segmentation keeps the pixels that it predicts for `inputs`.
        """

    def layer_gradients(self, inputs: Values, directions: Mapping[str, Values]) -> tuple[Values, Values]:
        """For each image, the sum over the layers of activations · direction, and its gradient to the pixels."""

    def class_gradients(self, inputs: Values, label: int, target: Target, guided: bool) -> tuple[Values, Values]:
        """The logits, and one class's gradient to the pixels. If `guided`, a ReLU passes back only positive values."""

    def has_relu(self) -> bool:
        """Without one, a guided gradient is the plain gradient."""


class Backend(Protocol):
    """A subpackage's `__init__.py`. Every run imports it, so it imports its framework only in `load`."""

    PACKAGES: tuple[str, ...]  # a user's file that imports one of these probably builds such a model
    LIBRARIES: tuple[str, ...]  # slow imports, made once before jobs are forked: they must start no thread
    SUFFIX: str  # of the file that its tuner saves

    def accepts(self, model: Any) -> bool:
        """`model` is a source's name, or an object in memory."""

    def load(self, spec: NetworkSpec, model: Any = None) -> Network:
        """Load `spec.source`, unless the model is given. Bad input raises StudyError.

        Honour or refuse `weights`, `weights_key`, `revision`, `trusted`, `inputs`, `output`, `head`, `device`, `tf32`
        and a named `preprocess` (as `defaults.scaling`).
        A function is called through `own_code.build_model`.
        """

    def tuner(self, network: Any, layer: str) -> Tuner:
        """For a repair of a network that `load` gave. It may raise any error for a model that cannot be copied."""

    def weights_suffixes(self, spec: NetworkSpec) -> list[str]:
        """Of the files that `save_weights` writes. The first is the form that this model's weights came in."""

    def save_weights(self, original: Any, repaired: Any, spec: NetworkSpec, path: Path) -> None:
        """The repaired network's weights, as a file for the original's code. Both have the same architecture."""
