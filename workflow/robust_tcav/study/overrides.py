"""What the command line replaces in a study: its name, and its models' files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from robust_tcav.backends.spec import KERAS_SUFFIXES, is_torch_file, split_function
from robust_tcav.core.files import to_json
from robust_tcav.core.messages import StudyError, suggest, without_secrets
from robust_tcav.core.settings import checked
from robust_tcav.demos.training import Training

# The entry of Snakemake's --config that carries them. It is percent-encoded, to pass the shells on its way to a node.
OPTIONS = "run_options"


def as_overrides(models: Sequence[str], name: str | None) -> dict[str, str]:
    """`models` are NAME=PATH, with paths relative to the working directory."""
    sources = {}
    for option in models:
        model, _, source = option.partition("=")
        if not (model and source) or model in sources:
            raise StudyError(f"--model takes NAME=PATH, once for a model of the study, not '{option}'.")
        if "://" not in source:
            source = str(Path(source).expanduser().absolute())
            if not (file := _file_of(source)).exists():
                raise StudyError(f"--model {model}: there is no file at {file}. Correct the path.")
        sources[model] = source
    options = {"sources": sources} | ({} if name is None else {"name": name})
    return {OPTIONS: quote(json.dumps(options), safe="")} if sources or name is not None else {}


def _decoded(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The top-level keys, and the sources by model."""
    keys = dict(overrides)
    options = json.loads(unquote(keys.pop(OPTIONS, "{}")))
    sources = options.pop("sources", {})
    return keys | options, sources


def have_their_files(overrides: Mapping[str, Any]) -> bool:
    return all("://" in source or _file_of(source).exists() for source in _decoded(overrides)[1].values())


def as_shown(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Without this machine's folders, or the secrets in an address."""
    keys, sources = _decoded(overrides)
    keys |= {f"models.{name}": source if "://" in source else Path(source).name for name, source in sources.items()}
    return dict(json.loads(without_secrets(to_json(keys))))


def overridden(keys: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A replaced model keeps its other keys, such as its layers and scaling."""
    replaced, sources = _decoded(overrides)
    keys = keys | replaced
    for name, source in sources.items():
        if not isinstance(models := keys.get("models"), dict):
            break  # for the study's own check to report
        if name not in models:
            raise StudyError(f"--model: the study has no model '{name}'. {suggest(name, models)}")
        model_keys = dict(models[name]) if isinstance(models[name], dict) else {"source": models[name]}
        may_be_weights = is_torch_file(source) and not source.lower().endswith(".pt2")
        is_architecture = str(model_keys.get("source")).endswith(".json") and source.endswith((".h5", ".hdf5"))
        if (
            source.endswith(".weights.h5")
            or is_architecture
            or (may_be_weights and _takes_torch_weights(model_keys.get("source")))
        ):
            model_keys["weights"] = source
        else:
            if "train" in model_keys:
                model_keys = {
                    "pixels": [0, 255],
                    "labels": checked(Training, model_keys.pop("train")).class_names,
                } | model_keys
            for key in ("weights", "weights_key", "revision"):  # they belong to the old source
                model_keys.pop(key, None)
            model_keys["source"] = source
        keys["models"] = models | {name: model_keys}
    return keys


def _takes_torch_weights(source: Any) -> bool:
    """A source that is itself a file is replaced whole."""
    return isinstance(source, str) and not (is_torch_file(source) or source.lower().endswith(KERAS_SUFFIXES))


def _file_of(source: str) -> Path:
    return (split_function(source) or (Path(source),))[0]
