"""Loading a Keras model, with what its source tells of its input and its classes."""

import importlib
from pathlib import Path
from typing import Any

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import keras

from robust_tcav.backends.hub_files import published, published_names
from robust_tcav.backends.keras import is_model
from robust_tcav.backends.keras.model_files import load_model_file, refuse_saved_model
from robust_tcav.backends.own_code import build_model, loading
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.scaling import Scaling, described, normalizing
from robust_tcav.backends.spec import APPLICATIONS, KERAS_SUFFIXES, SOURCES, NetworkSpec, is_torch_file, split_function
from robust_tcav.core.messages import StudyError, cause_of, suggest

IMAGENET_CLASSES = 1000


def load_model(spec: NetworkSpec) -> tuple[Any, SourceDefaults]:
    source, defaults = spec.source or "", SourceDefaults()
    # Automatic layer names and unseeded weights must not depend on what this process did before.
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    with loading(source):
        if source.startswith(APPLICATIONS):
            model, defaults = _load_application(source.removeprefix(APPLICATIONS), imagenet=spec.weights is None)
        elif split_function(source):
            model = build_model(source, is_model)
        elif source.lower().endswith(KERAS_SUFFIXES):
            model = load_model_file(Path(source), spec.trusted)
        else:
            refuse_saved_model(Path(source))
            model, defaults = _load_preset(source)
        if not is_model(model):
            raise StudyError(f"{source} holds a {type(model).__name__}, not a keras.Model.")
        if is_torch_file(spec.weights) or spec.weights_key:
            raise StudyError(
                f"{spec.weights} is taken for PyTorch's weights, but the model is of Keras. Give a .weights.h5 file "
                "without weights_key, or a PyTorch source."
            )
        if spec.weights_file:
            model.load_weights(spec.weights)
    return model, defaults


def named_scaling(family: str) -> Scaling:
    """The preprocessing of a Keras application, such as resnet50."""
    families = [name for name, module in vars(keras.applications).items() if hasattr(module, "preprocess_input")]
    families.remove("imagenet_utils")
    if family not in families:
        raise StudyError(f"unknown preprocess '{family}'. {suggest(family, families)}")
    return Scaling(f"Keras's {family}", getattr(keras.applications, family).preprocess_input)


def _load_application(name: str, imagenet: bool) -> tuple[Any, SourceDefaults]:
    builders = {key: value for key, value in vars(keras.applications).items() if key[0].isupper()}
    if name not in builders:
        raise StudyError(f"unknown Keras application '{name}'. {suggest(name, builders)}")
    family = importlib.import_module(builders[name].__module__)
    model = builders[name](weights="imagenet" if imagenet else None)
    return model, SourceDefaults(
        Scaling(f"Keras's {family.__name__.rpartition('.')[2]}", family.preprocess_input),
        size=None if model.input_shape[1] else (224, 224),  # MobileNetV3 leaves its size open
        class_names=imagenet_names(),
        pretrained=True,
    )


def _load_preset(source: str) -> tuple[Any, SourceDefaults]:
    if Path(source).is_file():
        raise StudyError(f"{source} is not a Keras model. {SOURCES}")
    import keras_hub  # two seconds that other sources need not pay

    presets = keras_hub.models.ImageClassifier.presets
    if "://" not in source and source not in presets and not Path(source).is_absolute():
        known = [*presets, *(APPLICATIONS + name for name in vars(keras.applications) if name[0].isupper())]
        raise StudyError(f"unknown source '{source}'. {suggest(source, known)} {SOURCES}")
    try:
        model = keras_hub.models.ImageClassifier.from_preset(source)
    except (ValueError, TypeError, KeyError) as error:
        if not published(source, "config.json").keys() & {"model_type", "architecture"}:
            raise
        raise StudyError(
            f"KerasHub cannot load {source} ({cause_of(error)}). To load it in PyTorch, add framework: torch."
        ) from error
    converter = getattr(model.preprocessor, "image_converter", None)
    names = published_names(published(source, "config.json"))
    names = names or (imagenet_names() if model.num_classes == IMAGENET_CLASSES else None)
    if converter is None:
        return model, SourceDefaults(_published_scaling(source), class_names=names, pretrained=True)
    scale = 1 if converter.scale is None else converter.scale
    offset = 0 if converter.offset is None else converter.offset
    scaling = described("the preset's own", scale, offset)
    return model, SourceDefaults(scaling, converter.image_size, converter.interpolation, names, pretrained=True)


def _published_scaling(source: str) -> Scaling | None:
    config = published(source, "preprocessor_config.json")
    if not (config.get("do_normalize") and "image_mean" in config and "image_std" in config):
        return None
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    return normalizing("the repository's own", config["image_mean"], config["image_std"], factor)


def imagenet_names() -> list[str]:
    import keras_hub

    return [keras_hub.utils.imagenet_id_to_name(index) for index in range(IMAGENET_CLASSES)]
