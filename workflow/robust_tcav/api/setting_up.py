"""From the arguments that the Python functions share to a model and its analysis."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from robust_tcav.api.album import Album
from robust_tcav.api.model import MODEL_KEYS, Model, refuse_unknown_keywords
from robust_tcav.backends.loaded import UnknownSizeError
from robust_tcav.backends.request import ResolvedModel
from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import Names, checked


def check_keywords(function: Callable[..., Any], model: Any, model_keys: Mapping[str, Any]) -> None:
    own = [name for name, each in inspect.signature(function).parameters.items() if each.kind is each.KEYWORD_ONLY]
    refuse_unknown_keywords(model_keys, [*own, *MODEL_KEYS])
    if isinstance(model, Model) and model_keys:
        raise StudyError(f"{', '.join(model_keys)} cannot be changed here. Give it to Model.")


def as_model(source: Any, keys: dict[str, Any], album: Album) -> Model:
    try:
        return source.renewed() if isinstance(source, Model) else Model(source, **keys)
    except UnknownSizeError:
        if not (size := album.common_size()):
            raise
        keys = keys | {"size": size}
        return Model(source, **keys)


def resolved(model: Model, layers: str | Sequence[str] | None, classes: Mapping[Any, Any]) -> ResolvedModel:
    chosen = model.info.choose_layers(layers and checked(Names, layers, "layers"), "layers")
    labels = {str(name): model.info.find_label(name, model.labels, f"classes.{name}") for name in classes}
    return ResolvedModel(info=model.info, layers=chosen, labels=labels, class_names=model.labels)
