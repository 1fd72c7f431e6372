"""KerasHub's classifiers. Their preprocessor is not one of their layers: only `fit` and `predict` apply it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import keras
from PIL import Image

from robust_tcav.backends.heads import head_for
from robust_tcav.backends.hub_files import published, published_names, snapshot
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.scaling import Scaling, described, normalizing
from robust_tcav.backends.spec import APPLICATIONS, NO_HEAD, SOURCES, NetworkSpec
from robust_tcav.core.messages import StudyError, cause_of, suggest

IMAGENET_CLASSES = 1000


def load_preset(source: str, spec: NetworkSpec) -> tuple[Any, SourceDefaults]:
    if Path(source).is_file():
        raise StudyError(f"{source} is not a Keras model. {SOURCES}")
    pinned = snapshot(spec.repository, spec.asked_revision) if spec.repository else None
    import keras_hub  # two seconds that other sources need not pay
    from keras_hub.src.utils.preset_utils import check_file_exists

    presets = keras_hub.models.ImageClassifier.presets
    preset = str(pinned.folder) if pinned else source
    if "://" not in source and source not in presets and not Path(source).is_absolute():
        known = [*presets, *(APPLICATIONS + name for name in vars(keras.applications) if name[0].isupper())]
        raise StudyError(f"unknown source '{source}'. {suggest(source, known)} {SOURCES}")
    config = published(Path(preset), "config.json")
    is_converted = bool(config.keys() & {"model_type", "architecture"})  # from timm or transformers
    # KerasHub would give it a head of random weights.
    has_head = is_converted or spec.weights_file or check_file_exists(preset, "task.weights.h5")
    if not has_head and check_file_exists(preset, "config.json"):
        raise StudyError(f"{source} {NO_HEAD}")
    try:
        model = keras_hub.models.ImageClassifier.from_preset(preset)
    except (ValueError, TypeError, KeyError) as error:
        if not is_converted:
            raise
        raise StudyError(
            f"KerasHub cannot load {source} ({cause_of(error)}). To load it in PyTorch, add framework: torch."
        ) from error
    names = published_names(config) or (imagenet_names() if model.num_classes == IMAGENET_CLASSES else None)
    defaults = preprocessor_of(model) or _published_processor(Path(preset))
    return model, replace(
        defaults,
        antialias=defaults.antialias or is_converted,  # timm and transformers resize with Pillow
        class_names=names,
        head=head_for(config.get("problem_type")),
        snapshot=pinned,
    )


def preprocessor_of(model: Any) -> SourceDefaults | None:
    if (converter := getattr(getattr(model, "preprocessor", None), "image_converter", None)) is None:
        return None
    scale = 1 if converter.scale is None else converter.scale
    offset = 0 if converter.offset is None else converter.offset
    return SourceDefaults(
        described("the preset's own", scale, offset),
        converter.image_size,
        {"lanczos3": "lanczos"}.get(converter.interpolation, converter.interpolation),
        resize="crop" if converter.crop_to_aspect_ratio else "pad" if converter.pad_to_aspect_ratio else "stretch",
        antialias=bool(converter.antialias),
        has_preprocessor=True,
    )


def _published_processor(folder: Path) -> SourceDefaults:
    """KerasHub converts ViT, DeiT and Swin. Their processors stretch an image, and DeiT's then crops it."""
    config = published(folder, "preprocessor_config.json")
    if not config:
        return SourceDefaults(pretrained=True)
    is_deit = published(folder, "config.json").get("model_type") == "deit"
    crops = config.get("do_center_crop", is_deit)
    side, cropped = (config.get(key, default) for key, default in (("size", 256), ("crop_size", 224)))
    keeps_shape = isinstance(side, dict) and "shortest_edge" in side
    return SourceDefaults(
        _published_scaling(config),
        interpolation=Image.Resampling(config.get("resample", 3 if is_deit else 2)).name.lower(),
        pretrained=True,
        resize="crop" if keeps_shape else "stretch",
        crop_share=min(1, _height_in(cropped) / _height_in(side)) if crops else 1,
    )


def _height_in(size: int | dict[str, int]) -> int:
    return size.get("height") or size["shortest_edge"] if isinstance(size, dict) else size


def _published_scaling(config: dict[str, Any]) -> Scaling | None:
    if not (config.get("do_normalize") and "image_mean" in config and "image_std" in config):
        return None
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    return normalizing("the repository's own", config["image_mean"], config["image_std"], factor)


def imagenet_names() -> list[str]:
    import keras_hub

    return [keras_hub.utils.imagenet_id_to_name(index) for index in range(IMAGENET_CLASSES)]
