"""The models of timm, torchvision and transformers, each with its own preprocessing and class names.

`classes` is given where the user's weights have another number of classes than the published ones.
"""

from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import nn

from robust_tcav.backends.hub_files import ADAPTER, Snapshot, describes_two_towers, snapshot
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.scaling import Scaling, from_colours, normalizing
from robust_tcav.backends.spec import NO_HEAD, NetworkSpec
from robust_tcav.core.blocks import Floats
from robust_tcav.core.extras import required
from robust_tcav.core.messages import StudyError, listed, suggest

Loaded = tuple[nn.Module, SourceDefaults]
# Their builders change the forward pass when they load published weights, and fine-tuning keeps that.
TRANSFORMING_INPUT = ("googlenet", "inception_v3")
PROBE = (1600, 1200)  # the width and height of the pictures that a processor is tried on


def from_timm(name: str, spec: NetworkSpec, classes: int | None) -> Loaded:
    timm = required("timm")
    if ":" not in name and not timm.is_model(name):
        raise StudyError(f"unknown timm model '{name}'. {suggest(name, timm.list_models())}")
    pinned, weights = (None, None) if spec.weights or ":" in name else _timm_weights(timm, name, spec.revision)
    overlay = {"file": str(weights)} if weights else None
    model = timm.create_model(name, spec.weights is None, num_classes=classes, pretrained_cfg_overlay=overlay)
    if not model.num_classes:
        raise StudyError(f"{spec.source} {NO_HEAD}")
    config = timm.data.resolve_model_data_config(model)
    return model, SourceDefaults(
        normalizing("timm's own", config["mean"], config["std"]),
        size=tuple(config["input_size"][1:]),
        interpolation=config["interpolation"],
        class_names=None if classes else _timm_names(timm, model),
        pretrained=True,
        snapshot=pinned,
        resize={"squash": "stretch", "border": "pad"}.get(config["crop_mode"]),
        crop_share=config["crop_pct"],
        fill=tuple(round(255 * mean) for mean in config["mean"]) if config["crop_mode"] == "border" else (),
    )


def _timm_weights(timm: Any, name: str, revision: str | None) -> tuple[Snapshot | None, Path | None]:
    """The snapshot and the file, for a model that has a repository to itself."""
    config = timm.models.get_pretrained_cfg(name)
    if not (config and config.hf_hub_id) or config.hf_hub_filename or config.custom_load:
        return None, None
    pinned = snapshot(config.hf_hub_id, revision)
    files = (pinned.folder / file_name for file_name in ("model.safetensors", "pytorch_model.bin"))
    return pinned, next(filter(Path.exists, files))


def _timm_names(timm: Any, model: nn.Module) -> list[str] | None:
    if names := model.pretrained_cfg.get("label_names"):
        return list(names)
    if not (subset := timm.data.infer_imagenet_subset(model)):
        return None
    dataset = timm.data.ImageNetInfo(subset)
    return [dataset.index_to_description(index) for index in range(model.num_classes)]


def from_torchvision(name: str, spec: NetworkSpec, classes: int | None) -> Loaded:
    models = required("torchvision").models
    if name not in (classifiers := models.list_models(models)):
        raise StudyError(f"unknown torchvision classifier '{name}'. {suggest(name, classifiers)}")
    choices = models.get_model_weights(name).__members__
    is_published = not spec.weights_file and spec.weights != "random"
    if (choice := (is_published and spec.weights) or "DEFAULT") not in choices:
        raise StudyError(f"unknown weights '{choice}'. {suggest(choice, [*choices, 'random'])} Or give a file.")
    keys: dict[str, Any] = {"num_classes": classes} if classes else {}
    if name in TRANSFORMING_INPUT and not is_published:
        keys |= {"transform_input": True, "init_weights": False, "aux_logits": name == "inception_v3"}
    model = models.get_model(name, weights=choices[choice] if is_published else None, **keys)
    published = choices[choice].transforms()
    return model, SourceDefaults(
        normalizing("torchvision's own", published.mean, published.std),
        size=(published.crop_size[0], published.crop_size[-1]),
        interpolation=published.interpolation.value,
        class_names=None if classes else list(choices[choice].meta["categories"]),
        pretrained=True,
        crop_share=published.crop_size[0] / published.resize_size[0],
    )


def from_transformers(name: str, spec: NetworkSpec, classes: int | None) -> Loaded:
    transformers = required("transformers")
    trust = {"trust_remote_code": spec.trusted}
    keys = {"num_labels": classes, "ignore_mismatched_sizes": True} if classes else {}
    if Path(name, ADAPTER).is_file():
        required("peft", f"the adapter in {spec.source}")
    is_zero_shot = describes_two_towers(Path(name)) and spec.may_be_zero_shot
    kind = transformers.AutoModel if is_zero_shot else transformers.AutoModelForImageClassification
    try:
        model, report = kind.from_pretrained(name, output_loading_info=True, **trust, **keys)
    except ValueError as error:
        if "trust_remote_code" not in str(error):
            raise
        raise StudyError(
            f"{spec.source} needs code of its own. If you trust its authors, add trusted: true."
        ) from error
    if report["missing_keys"] and not spec.weights_file:
        raise StudyError(f"{spec.source} {NO_HEAD} It lacks {listed(sorted(report['missing_keys']), 4)}.")
    names = [model.config.id2label[index] for index in range(model.config.num_labels)]
    return model, replace(processor_defaults(name, spec), class_names=None if names[0] == "LABEL_0" else names)


def processor_defaults(name: str, spec: NetworkSpec) -> SourceDefaults:
    """Of a repository or a folder of transformers."""
    try:
        processor = required("transformers").AutoImageProcessor.from_pretrained(name, trust_remote_code=spec.trusted)
    except OSError:  # it was saved without one, so the study must give the scaling and the size
        return SourceDefaults(pretrained=True)
    return SourceDefaults(_scaling_of(processor), pretrained=True, **_framing_of(processor))


def is_of_ultralytics(model: nn.Module) -> bool:
    return any(kind.__module__.startswith("ultralytics.") for kind in type(model).__mro__)


def from_ultralytics(model: Any) -> Loaded:
    """A YOLO object is a module too, but calling it predicts, and its train() starts a training run."""
    inner = model.model if hasattr(model, "predictor") else model
    if not any(kind.__name__ == "ClassificationModel" for kind in type(inner).__mro__):
        raise StudyError("of ultralytics's models, only a classifier in PyTorch works, such as yolo11n-cls.pt.")
    settings = getattr(inner, "args", {})
    size = (settings if isinstance(settings, dict) else vars(settings)).get("imgsz", 224)
    return inner, SourceDefaults(
        normalizing("ultralytics's own", 0, 1),
        size=(size, size) if isinstance(size, int) else tuple(size),
        class_names=[str(inner.names[index]) for index in range(len(inner.names))],
        pretrained=True,
    )


def under_current_names(model: nn.Module, weights: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """transformers saves a model's weights under the names of its older versions, and renames them as it loads them."""
    if not any(kind.__name__ == "PreTrainedModel" for kind in type(model).__mro__):
        return weights
    copy, report = type(model).from_pretrained(
        None, config=model.config, state_dict=dict(weights), output_loading_info=True, ignore_mismatched_sizes=True
    )
    has_faults = any(report[f"{fault}_keys"] for fault in ("missing", "unexpected", "mismatched"))
    return weights if has_faults else dict(copy.state_dict())


def versions_behind(model: nn.Module) -> dict[str, str]:
    packages = {type(module).__module__.partition(".")[0] for module in model.modules()} | {"torch"}
    return {name: version(name) for name in ("torch", "torchvision", "timm", "transformers") if name in packages}


def _scaling_of(processor: Any) -> Scaling:
    """Measured on plain colours, since some processors also swap channels or scale twice."""
    pictures = [Image.new("RGB", (64, 64), colour) for colour in ("#000", "#f00", "#0f0", "#00f")]
    scaled = np.asarray(processor(pictures, return_tensors="pt")["pixel_values"], np.float32)
    return from_colours("the repository's own", scaled[:, :, scaled.shape[2] // 2, scaled.shape[3] // 2])


def _framing_of(processor: Any) -> dict[str, Any]:
    """Measured on ramps, since each processor reads the keys of its settings in its own way."""
    across, down = np.meshgrid(np.linspace(0, 255, PROBE[0]), np.linspace(0, 255, PROBE[1]))
    ramps = [Image.fromarray(ramp.round().astype(np.uint8)).convert("RGB") for ramp in (across, down)]
    pictures = [*ramps, Image.new("RGB", PROBE, "black"), Image.new("RGB", PROBE, "white")]
    *seen, black, white = np.asarray(processor(pictures, return_tensors="pt")["pixel_values"], np.float64)[:, 0]
    height, width = black.shape
    of_width = _share_seen(((seen[0] - black) / (white - black))[height // 2])
    of_height = _share_seen(((seen[1] - black) / (white - black))[:, width // 2])
    keys = {"interpolation": Image.Resampling(getattr(processor, "resample", 2)).name.lower()}
    if abs(of_width - of_height) < 0.05:
        keys["resize"] = "stretch"
    # It resizes to a whole number of pixels before it crops.
    return keys | {"size": (height, width), "crop_share": min(1, height / round(height / of_height))}


def _share_seen(line: Floats) -> float:
    """Of a ramp from 0 to 1."""
    inner = line[len(line) // 8 : -len(line) // 8]  # resampling bends its ends
    return float(np.polyfit(np.arange(len(inner)), inner, 1)[0] * len(line))
