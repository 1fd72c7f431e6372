"""Loading a Keras model, with what its source tells of its input and its classes."""

import importlib
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from robust_tcav.files import read_json
from robust_tcav.messages import StudyError, cause_of, suggest
from robust_tcav.network.model_files import load_model_file, refuse_saved_model
from robust_tcav.network.taps import is_model
from robust_tcav.study.network import APPLICATIONS, MODEL_SUFFIXES, UNKNOWN_SCALING, NetworkSpec, split_function

IMAGENET_CLASSES = 1000


@dataclass(frozen=True)
class Scaling:
    """From a float32 batch in 0 to 255 to what the network takes."""

    description: str
    apply: Callable[[Any], Any]


@dataclass(frozen=True)
class LoadedModel:
    model: Any
    scaling: Scaling | None = None
    size: tuple[int, int] | None = None
    interpolation: str = "bilinear"
    class_names: list[str] | None = None
    pretrained: bool = False


def load_model(spec: NetworkSpec) -> LoadedModel:
    source = spec.source or ""
    # Automatic layer names and unseeded weights must not depend on what this process did before.
    keras.backend.clear_session()
    keras.utils.set_random_seed(0)
    try:
        if source.startswith(APPLICATIONS):
            loaded = _load_application(source.removeprefix(APPLICATIONS), imagenet=spec.weights is None)
        elif split_function(source):
            loaded = LoadedModel(_load_function(source)())
        elif source.lower().endswith(MODEL_SUFFIXES):
            loaded = LoadedModel(load_model_file(Path(source), spec.trusted))
        else:
            refuse_saved_model(Path(source))
            loaded = _load_preset(source)
        if not is_model(loaded.model):
            raise StudyError(f"{source} gave a {type(loaded.model).__name__}. It must return a keras.Model.")
        if spec.weights and spec.weights != "random":
            loaded.model.load_weights(spec.weights)
    except StudyError:
        raise
    except Exception as error:  # Keras, the hubs and the user's own code each fail in their own way.
        raise StudyError(
            f"could not load {source} ({cause_of(error)}). Check the name or the file and, for a "
            "first download, the connection."
        ) from error
    return loaded


def choose_scaling(spec: NetworkSpec, loaded: LoadedModel) -> Scaling:
    if spec.pixels:
        low, high = spec.pixels
        return _affine(f"pixels from {low:g} to {high:g}", (high - low) / 255, low)
    if spec.preprocess and (function := split_function(spec.preprocess)):
        return Scaling(f"{function[0].name}:{function[1]}", _load_function(spec.preprocess))
    if spec.preprocess:
        families = [name for name, module in vars(keras.applications).items() if hasattr(module, "preprocess_input")]
        families.remove("imagenet_utils")
        if spec.preprocess not in families:
            raise StudyError(f"unknown preprocess '{spec.preprocess}'. {suggest(spec.preprocess, families)}")
        return Scaling(f"Keras's {spec.preprocess}", getattr(keras.applications, spec.preprocess).preprocess_input)
    if loaded.scaling is None:
        raise StudyError(UNKNOWN_SCALING)
    return loaded.scaling


def _affine(description: str, scale: Any, offset: Any) -> Scaling:
    scale, offset = np.asarray(scale, np.float32), np.asarray(offset, np.float32)
    return Scaling(description, lambda pixels: pixels * scale + offset)


def _load_function(reference: str) -> Any:
    file, _, name = reference.rpartition(":")
    sys.path.append(str(Path(file).parent))  # so that it can import its neighbours
    try:
        functions = {key: value for key, value in runpy.run_path(file).items() if callable(value)}
    except Exception as error:
        raise StudyError(f"{file} fails when it is run ({type(error).__name__}: {error}). Correct it.") from error
    if name not in functions:
        raise StudyError(f"{file} has no function '{name}'. {suggest(name, functions)}")
    return functions[name]


def _load_application(name: str, imagenet: bool) -> LoadedModel:
    builders = {key: value for key, value in vars(keras.applications).items() if key[0].isupper()}
    if name not in builders:
        raise StudyError(f"unknown Keras application '{name}'. {suggest(name, builders)}")
    family = importlib.import_module(builders[name].__module__)
    model = builders[name](weights="imagenet" if imagenet else None)
    return LoadedModel(
        model,
        Scaling(f"Keras's {family.__name__.rpartition('.')[2]}", family.preprocess_input),
        size=None if model.input_shape[1] else (224, 224),  # MobileNetV3 leaves its size open
        class_names=imagenet_names(),
        pretrained=True,
    )


def _load_preset(source: str) -> LoadedModel:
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
        return LoadedModel(model, _published_scaling(source), class_names=names, pretrained=True)
    scale = 1 if converter.scale is None else converter.scale
    offset = 0 if converter.offset is None else converter.offset
    description = f"the preset's own: pixels × {_rounded(scale)} + {_rounded(offset)}"
    scaling = _affine(description, scale, offset)
    return LoadedModel(model, scaling, converter.image_size, converter.interpolation, names, pretrained=True)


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
    return _affine(description, factor / sd, -mean / sd)


def _rounded(values: Any) -> str:
    return f"({', '.join(f'{value:.4g}' for value in np.atleast_1d(values))})"


def imagenet_names() -> list[str]:
    import keras_hub

    return [keras_hub.utils.imagenet_id_to_name(index) for index in range(IMAGENET_CLASSES)]
