"""KerasHub's classifiers. Their preprocessor is not one of their layers: only `fit` and `predict` apply it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import keras

from robust_tcav.backends.hub_files import HUB, published, published_names, snapshot
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.scaling import Scaling, described, normalizing
from robust_tcav.backends.spec import APPLICATIONS, NO_HEAD, SOURCES, NetworkSpec
from robust_tcav.core.messages import StudyError, cause_of, suggest

IMAGENET_CLASSES = 1000


def load_preset(source: str, spec: NetworkSpec) -> tuple[Any, SourceDefaults]:
    if Path(source).is_file():
        raise StudyError(f"{source} is not a Keras model. {SOURCES}")
    pinned = snapshot(source.removeprefix(HUB), spec.revision) if source.startswith(HUB) else None
    import keras_hub  # two seconds that other sources need not pay
    from keras_hub.src.utils.preset_utils import check_file_exists

    presets, preset = keras_hub.models.ImageClassifier.presets, str(pinned.folder) if pinned else source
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
    defaults = preprocessor_of(model) or SourceDefaults(_published_scaling(Path(preset)), pretrained=True)
    return model, replace(defaults, class_names=names, revision=pinned and pinned.revision)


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
        has_preprocessor=True,
    )


def _published_scaling(folder: Path) -> Scaling | None:
    config = published(folder, "preprocessor_config.json")
    if not (config.get("do_normalize") and "image_mean" in config and "image_std" in config):
        return None
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    return normalizing("the repository's own", config["image_mean"], config["image_std"], factor)


def imagenet_names() -> list[str]:
    import keras_hub

    return [keras_hub.utils.imagenet_id_to_name(index) for index in range(IMAGENET_CLASSES)]
