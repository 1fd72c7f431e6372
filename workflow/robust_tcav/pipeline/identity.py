"""A model is known by the content of its files, wherever they lie."""

from typing import Any

from robust_tcav.backends.identity import ModelFiles
from robust_tcav.backends.request import ModelRequest
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import StudyError
from robust_tcav.pipeline import paths
from robust_tcav.pipeline.code import code_digest
from robust_tcav.pipeline.jobs import Job, slug
from robust_tcav.store.rounding import EXACT

TRAINING_SALT = "4d089a955780a63d17be0af873f700eb2526ac53896ccb7cf62025677aa78af0"


def request_for(name: str, spec: NetworkSpec, training: Job | None = None, bits: int = EXACT) -> ModelRequest:
    """One that asks for no layers or labels yet."""
    keys = spec.model_dump(include=set(NetworkSpec.model_fields))
    # Without the defaults, a key added in a later release leaves the store's keys as they are. The weights' digest,
    # which is also part of those, stands for the revision.
    by_content = spec.model_dump(include=set(NetworkSpec.model_fields) - {"device", "revision"}, exclude_defaults=True)
    digest_cache = paths.digest_cache()  # a data folder that cannot work is no model's fault
    try:
        files = ModelFiles.of(spec, digest_cache)
    except StudyError as error:
        raise StudyError(f"models.{name}: {error}") from None
    for key, file in spec.local_files().items():
        by_content[key] = keys[key].replace(str(file), files.digests[file])
    if bits != EXACT:  # so that a rounded row never stands in for an exact one
        by_content["store_bits"] = bits
    if training:
        keys |= {"source": f"{training.output}/network.keras", "pixels": [0, 255]}
    identity = digest_of([by_content, training and _training_key(name, training.arguments["recipe"])])
    version = digest_of([identity, spec.revision, training and training.name, code_digest("backends.request")])
    return ModelRequest(
        name=name,
        spec=NetworkSpec.model_validate(keys),
        identity=identity,
        files=files,
        info_file=paths.model_infos() / f"{version[:24]}.json",
        pin_file=paths.model_infos() / f"revision-{digest_of([spec.source, spec.revision])[:16]}.json",
    )


def _training_key(name: str, recipe: dict[str, Any]) -> str:
    """It is part of the store's key beside the weights' digest, so its form is fixed with the store's format."""
    keys = {key: recipe[key] for key in ("wrong_captions", "pictures", "ruler_with_class", "epochs", "seed")}
    task = {"arguments": {"name": name, **keys}, "inputs": [], "is_parallel": False}
    return f"{slug(name)}-{digest_of([task, TRAINING_SALT, None])[:16]}"
