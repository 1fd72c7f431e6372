"""A model is known by the content of its files, wherever they lie."""

from pathlib import Path
from typing import Any

from robust_tcav.backends.own_code import files_used_by
from robust_tcav.backends.request import ModelRequest
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.digests import digests_in
from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.inputs.folders import list_files
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.jobs import Job, slug

TRAINING_SALT = "4d089a955780a63d17be0af873f700eb2526ac53896ccb7cf62025677aa78af0"


def request_for(name: str, spec: NetworkSpec, training: Job | None = None) -> ModelRequest:
    """One that asks for no layers or labels yet."""
    keys = spec.model_dump(include=set(NetworkSpec.model_fields))
    # Without the defaults, a key added in a later release leaves the store's keys as they are.
    by_content = spec.model_dump(include=set(NetworkSpec.model_fields) - {"device"}, exclude_defaults=True)
    for key, file in spec.local_files().items():
        by_content[key] = keys[key].replace(str(file), _digest_of_content(file, name))
    if training:
        keys |= {"source": f"{training.output}/network.keras", "pixels": [0, 255]}
    identity = digest_of([by_content, training and _training_key(name, training.arguments["recipe"])])
    version = digest_of([identity, training and training.name, code_digest("backends.request")])
    info_file = paths.model_infos() / f"{version[:24]}.json"
    return ModelRequest(name=name, spec=NetworkSpec.model_validate(keys), identity=identity, info_file=info_file)


def _training_key(name: str, recipe: dict[str, Any]) -> str:
    """It is part of the store's key beside the weights' digest, so its form is fixed with the store's format."""
    keys = {key: recipe[key] for key in ("wrong_captions", "pictures", "ruler_with_class", "epochs", "seed")}
    task = {"arguments": {"name": name, **keys}, "inputs": [], "is_parallel": False}
    return f"{slug(name)}-{digest_of([task, TRAINING_SALT, None])[:16]}"


def _digest_of_content(path: Path, name: str) -> str:
    if path.is_dir():
        return digest_of(digests_in(path, list_files(path), paths.digest_cache()))
    if not path.is_file():
        nearest = suggest(path.name, sorted(file.name for file in path.parent.glob(f"*{path.suffix}")))
        raise StudyError(
            f"models.{name}: {path} does not exist. {nearest} Paths are relative to the study file, and a "
            "Hugging Face model is written hf://owner/name."
        )
    files = files_used_by(path) if path.suffix == ".py" else [path]
    return digest_of([digests_in(file.parent, [file.name], paths.digest_cache()) for file in files])
