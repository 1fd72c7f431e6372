"""Watching a model run, to find its layers, their layouts and its logits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import torch
from torch import nn

from robust_tcav.backends.info import NO_GRADIENT, LayerInfo
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch.default_layers import default_layers
from robust_tcav.backends.torch.heads import Ending, chosen_output, find_ending, inputs_of
from robust_tcav.backends.torch.operations import ChannelAxes, Relus, Squashings
from robust_tcav.backends.torch.taps import Output, Tap, tapped
from robust_tcav.core.messages import StudyError

SCIKIT_HEAD = (
    "Copy a scikit-learn head into a Linear layer: head = torch.nn.Linear(*fitted.coef_.shape[::-1]); "
    "head.load_state_dict({'weight': torch.tensor(fitted.coef_), 'bias': torch.tensor(fitted.intercept_)})."
)
CUT_OFF = (
    "no gradient flows from the model's input to its output. Return the logits, and take any detach() or "
    f"torch.inference_mode() out of its forward method. {SCIKIT_HEAD}"
)
MIXES_IMAGES = "has no axis for the images, as where attention works on windows"


@dataclass(frozen=True)
class Survey:
    layers: list[LayerInfo]
    taps: dict[str, Tap]  # of the usable layers
    ending: Ending
    has_relu: bool
    has_norms: bool
    logits: torch.Tensor


class Seen(NamedTuple):
    output: Output
    node: Any
    shape: tuple[int, ...]
    channel_axis: int


def survey(model: nn.Module, images: torch.Tensor, spec: NetworkSpec, is_classifier: bool) -> Survey:
    """The model's own tensors must need no gradient, so that autograd's graph is the images' way through it."""
    modules = dict(list(model.named_modules())[1:])
    calls = defaultdict[tuple[str, int], list[Seen]](list)
    larger_batch = torch.cat([images, images[:1]])  # made first, so that its pass builds no graph
    images = images.requires_grad_().clone()

    def note(output: Output, tensor: torch.Tensor) -> torch.Tensor:
        # A module that returns its input must not share that tensor's node with its other consumers.
        copy = tensor.clone()
        calls[output.path, output.call].append(Seen(output, copy.grad_fn, tuple(copy.shape), axes.of(copy)))
        return copy

    with ChannelAxes(images) as axes, Squashings() as squashings, Relus(False) as relus, tapped(modules, note):
        scores = chosen_output(model(images), spec.output)
    if not scores.requires_grad:
        raise StudyError(CUT_OFF)
    if scores.shape[:1] != images.shape[:1]:  # no StudyError, so that another number of channels is tried
        raise RuntimeError(f"it turns {len(images)} images into the shape {list(scores.shape)}, not one row each")
    ending, logits = find_ending(scores, axes.of(scores), images.shape[2:], squashings, spec, is_classifier)
    is_bottleneck = _data_flow(logits.grad_fn)
    repeats = Counter(path for path, _ in calls)
    layers = []
    taps = {}
    larger, frames = _shapes(model, modules, larger_batch)
    for (path, call), parts in calls.items():
        name = path if repeats[path] == 1 else f"{path}@{call}"
        on_path = [part for part in parts if part.node in is_bottleneck]
        usable = (
            _tap(part, larger.get(part.output, ()), frames.get(part.output), is_bottleneck[part.node])
            for part in on_path
        )
        if tap := next(filter(None, usable), None):
            taps[name] = tap
        unusable = None if tap else MIXES_IMAGES if on_path else NO_GRADIENT
        layers.append(LayerInfo(name=name, path=name, shape=list(tap.shape) if tap else [], unusable=unusable))
    has_norms = any("BatchNorm" in type(node).__name__ for node in is_bottleneck)
    suggested = default_layers(taps, modules)
    layers = [layer.model_copy(update={"suggested": layer.name in suggested}) for layer in layers]
    return Survey(layers, taps, ending, relus.found, has_norms, logits.detach())


def _shapes(
    model: nn.Module, modules: dict[str, nn.Module], images: torch.Tensor
) -> tuple[dict[Output, tuple[int, ...]], dict[Output, int]]:
    """And the number of frames, where the first axis has those of one clip after another.

    The last of the three images is the first one again, which shows whether the frames lie in that order.
    """
    shapes = {}
    frames = {}
    depth = images.shape[2] if images.ndim == 5 else 1

    def note(output: Output, tensor: torch.Tensor) -> torch.Tensor:
        shapes[output] = tuple(tensor.shape)
        if depth > 1 and tensor.shape[:1] == (len(images) * depth,):
            first, _, last = tensor.split(depth)
            if (first - last).norm() <= 1e-3 * first.norm():
                frames[output] = depth
        return tensor

    with tapped(modules, note):
        model(images)
    return shapes, frames


def keeps_frames_apart(model: nn.Module, images: torch.Tensor, taps: dict[str, Tap]) -> bool:
    """A model may fold a clip with view(), which also runs on a clip whose axes are in the wrong order.

    Changing one frame then changes several rows of the first folded layer.
    """
    if not (tap := next((tap for tap in taps.values() if tap.has_frames), None)):
        return True
    changed = images.clone()
    changed[0, :, 0] += 1
    rows = []

    def note(output: Output, tensor: torch.Tensor) -> torch.Tensor:
        if output == tap.output:
            rows.append(tensor.flatten(1).clone())
        return tensor

    for clips in (images.clone(), changed):
        with tapped({tap.output.path: model.get_submodule(tap.output.path)}, note):
            model(clips)
    sizes = (rows[0] - rows[1]).norm(dim=1)
    return bool((sizes > 1e-3 * sizes.max()).sum() <= 1)


def _tap(seen: Seen, larger: tuple[int, ...], frames: int | None, is_bottleneck: bool) -> Tap | None:
    """The images' axis is the one that grows by one with another image. In nn.GRU's state it is not the first."""
    growth = [new - old for old, new in zip(seen.shape, larger, strict=False)]
    if len(larger) != len(seen.shape) or [step for step in growth if step] != [frames or 1]:
        return None
    others = [axis for axis, step in enumerate(growth) if not step]
    order = (growth.index(frames or 1), *sorted(others, key=lambda axis: axis == seen.channel_axis))
    shape = tuple(seen.shape[axis] for axis in order[1:])
    return Tap(seen.output, order, (frames, *shape) if frames else shape, is_bottleneck, has_frames=bool(frames))


def _data_flow(last: Any) -> dict[Any, bool]:
    """The nodes that lead to the logits, and whether every way there passes through each."""
    graph, waiting = {}, [last]
    while waiting:
        if (node := waiting.pop()) not in graph:
            graph[node] = inputs_of(node)
            waiting += graph[node]
    places = {node: place for place, node in enumerate(TopologicalSorter(graph).static_order())}
    is_bottleneck, needed_from = {}, len(places)
    for node, place in reversed(places.items()):
        is_bottleneck[node] = needed_from >= place
        needed_from = min([needed_from, *(places[earlier] for earlier in graph[node])])
    return is_bottleneck
