"""Loading a PyTorch model, with what its source tells of its input and its classes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from robust_tcav.backends.hub_files import published, snapshot
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.spec import SOURCES, TIMM, TORCHVISION, NetworkSpec, is_torch_file, split_function
from robust_tcav.backends.torch import embeds_texts, is_module
from robust_tcav.backends.torch.checkpoints import Checkpoint, read_whole_model
from robust_tcav.backends.torch.exported import read_exported
from robust_tcav.backends.torch.libraries import (
    from_timm,
    from_torchvision,
    from_transformers,
    from_ultralytics,
    is_of_ultralytics,
    processor_defaults,
)
from robust_tcav.backends.torch.zero_shot import zero_shot_classifier
from robust_tcav.core.messages import StudyError
from robust_tcav.core.own_code import build_model, loading


def load_model(spec: NetworkSpec) -> tuple[nn.Module, SourceDefaults]:
    source = spec.source or ""
    # Weights that nothing overwrites must be the same in every job.
    with loading(source), torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        checkpoint = Checkpoint(spec) if spec.weights_file else None
        torch.default_generator.manual_seed(0)
        if split_function(source):
            model = unwrapped(build_model(source, is_module))
            defaults = SourceDefaults()
        elif source.lower().endswith(".pt2"):
            model, defaults = read_exported(Path(source), spec)
        elif is_torch_file(source):
            model = unwrapped(read_whole_model(Path(source), spec.trusted))
            defaults = SourceDefaults()
        else:
            model, defaults = _from_library(source, spec)
            if checkpoint and (classes := checkpoint.other_class_count(model)):  # it was fine-tuned
                model, defaults = _from_library(source, spec, classes)
        if checkpoint:
            checkpoint.load_into(model)
    return model, defaults


def as_classifier(model: Any, defaults: SourceDefaults, spec: NetworkSpec) -> tuple[nn.Module, SourceDefaults]:
    """The module that turns images into scores, for a model that is not one itself."""
    if is_of_ultralytics(model):
        return from_ultralytics(model)
    if not embeds_texts(model):
        if spec.prompts:
            raise StudyError("prompts is for a model that embeds images and texts, such as CLIP. Remove it.")
        return model, defaults
    classifier = zero_shot_classifier(model, spec, defaults.snapshot.revision if defaults.snapshot else None)
    defaults = defaults if defaults.pretrained else processor_defaults(model.name_or_path, spec)
    return classifier, replace(defaults, class_names=spec.prompts)


def unwrapped(model: nn.Module) -> nn.Module:
    """Without DataParallel or torch.compile, so that its layers keep their names and run their hooks."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(model.module)
    if isinstance(model, torch.jit.ScriptModule):
        raise StudyError("a TorchScript model has no layers to reach. Give the nn.Module that it was made from.")
    inner = dict(model.named_children()).get("_orig_mod")
    return model if inner is None else unwrapped(inner)


def _from_library(source: str, spec: NetworkSpec, classes: int | None = None) -> tuple[nn.Module, SourceDefaults]:
    if source == spec.source and spec.repository:
        pinned = snapshot(spec.repository, spec.asked_revision)
        model, defaults = _from_library(str(pinned.folder), spec, classes)
        return model, replace(defaults, snapshot=pinned)
    if source.startswith(TORCHVISION):
        return from_torchvision(source.removeprefix(TORCHVISION), spec, classes)
    if source.startswith(TIMM):
        return from_timm(source.removeprefix(TIMM).strip(), spec, classes)
    if not Path(source).is_dir():
        raise StudyError(f"{source} is not a PyTorch source. {SOURCES}")
    if "architecture" in published(Path(source), "config.json"):  # timm's own layout
        return from_timm(f"local-dir:{source}", spec, classes)
    return from_transformers(source, spec, classes)
