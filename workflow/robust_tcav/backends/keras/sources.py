"""Loading a Keras model, with what its source tells of its input and its classes."""

import importlib
from pathlib import Path
from typing import Any

import robust_tcav.backends.keras.environment  # noqa: F401  # isort: skip
import keras
import numpy as np

from robust_tcav.backends.keras import is_model
from robust_tcav.backends.keras.model_files import load_model_file, refuse_saved_model
from robust_tcav.backends.own_code import load_function
from robust_tcav.backends.protocol import SourceDefaults
from robust_tcav.backends.scaling import Scaling, affine
from robust_tcav.backends.spec import APPLICATIONS, MODEL_SUFFIXES, NetworkSpec, split_function
from robust_tcav.core.files import read_json
from robust_tcav.core.messages import StudyError, cause_of, suggest

IMAGENET_CLASSES = 1000


def load_model(spec: NetworkSpec) -> tuple[Any, SourceDefaults]:
    source, defaults = spec.source or "", SourceDefaults()
    # Automatic layer names and unseeded weights must not depend on what this process did before.
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    try:
        if source.startswith(APPLICATIONS):
            model, defaults = _load_application(source.removeprefix(APPLICATIONS), imagenet=spec.weights is None)
        elif split_function(source):
            model = load_function(source)()
        elif source.lower().endswith(MODEL_SUFFIXES):
            model = load_model_file(Path(source), spec.trusted)
        else:
            refuse_saved_model(Path(source))
            model, defaults = _load_preset(source)
        if not is_model(model):
            raise StudyError(f"{source} gave a {type(model).__name__}. It must return a keras.Model.")
        if spec.weights and spec.weights != "random":
            model.load_weights(spec.weights)
    except StudyError:
        raise
    except Exception as error:  # Keras, the hubs and the user's own code each fail in their own way.
        raise StudyError(
            f"could not load {source} ({cause_of(error)}). Check the name or the file and, for a "
            "first download, the connection."
        ) from error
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
        raise StudyError(f"{source} is not a Keras model. Give a .keras or .h5 file; other frameworks cannot be used.")
    import keras_hub  # two seconds that other sources need not pay

    presets = keras_hub.models.ImageClassifier.presets
    if "://" not in source and source not in presets and not Path(source).is_absolute():
        known = [*presets, *(APPLICATIONS + name for name in vars(keras.applications) if name[0].isupper())]
        raise StudyError(
            f"unknown source '{source}'. {suggest(source, known)} A source is a KerasHub preset (hf://owner/name), "
            "keras.applications.NAME, a .keras or .h5 file, or file.py:function."
        )
    model = keras_hub.models.ImageClassifier.from_preset(source)
    converter = getattr(model.preprocessor, "image_converter", None)
    names = _published_names(_published(source, "config.json"))
    names = names or (imagenet_names() if model.num_classes == IMAGENET_CLASSES else None)
    if converter is None:
        return model, SourceDefaults(_published_scaling(source), class_names=names, pretrained=True)
    scale = 1 if converter.scale is None else converter.scale
    offset = 0 if converter.offset is None else converter.offset
    description = f"the preset's own: pixels × {_rounded(scale)} + {_rounded(offset)}"
    scaling = affine(description, scale, offset)
    return model, SourceDefaults(scaling, converter.image_size, converter.interpolation, names, pretrained=True)


def _published(source: str, file: str) -> dict[str, Any]:
    """A JSON file of a Hugging Face repository or of a preset's folder; empty where there is none."""
    import huggingface_hub

    path = Path(source) / file
    if source.startswith("hf://"):
        try:
            path = Path(huggingface_hub.hf_hub_download(source.removeprefix("hf://"), file))
        except huggingface_hub.errors.EntryNotFoundError:
            return {}
    return dict(read_json(path)) if path.is_file() else {}


def _published_names(config: dict[str, Any]) -> list[str] | None:
    if by_index := config.get("id2label"):
        return [by_index[str(index)] for index in range(len(by_index))]
    return config.get("label_names")


def _published_scaling(source: str) -> Scaling | None:
    config = _published(source, "preprocessor_config.json")
    if not (config.get("do_normalize") and "image_mean" in config and "image_std" in config):
        return None
    mean, sd = np.array(config["image_mean"]), np.array(config["image_std"])
    factor = config.get("rescale_factor", 1 / 255) if config.get("do_rescale", True) else 1
    description = f"the repository's own: pixels × {_rounded(factor / sd)} + {_rounded(-mean / sd)}"
    return affine(description, factor / sd, -mean / sd)


def _rounded(values: Any) -> str:
    return f"({', '.join(f'{value:.4g}' for value in np.atleast_1d(values))})"


def imagenet_names() -> list[str]:
    import keras_hub

    return [keras_hub.utils.imagenet_id_to_name(index) for index in range(IMAGENET_CLASSES)]
