"""A Hugging Face repository at one revision, as a local folder, and what such a folder says of its model."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from robust_tcav.core.files import read_json
from robust_tcav.core.messages import StudyError, cause_of

HUB = "hf://"
PATIENCE = 4  # seconds, after which a cached copy is used
DESCRIPTIONS = re.compile(r"[^/]+\.(json|py)")
# A repository may hold its weights in several formats. The first that it has is taken.
WEIGHTS = [re.compile(each) for each in (r"[^/]+\.weights\.h5", r"model[^/]*\.safetensors", r"[^/]+\.(bin|pth)")]


class Snapshot(NamedTuple):
    folder: Path
    revision: str  # a commit's hash


def snapshot(repository: str, revision: str | None) -> Snapshot:
    """The hub is not asked about a commit that is in its cache."""
    import huggingface_hub

    cached = _cached(repository, revision)
    if cached and cached.revision == revision:
        return cached
    try:
        info = huggingface_hub.model_info(repository, revision=revision, timeout=PATIENCE if cached else 60)
    except huggingface_hub.errors.RevisionNotFoundError:
        raise StudyError(f"{repository} has no revision '{revision}'. Correct it, or remove revision.") from None
    except Exception as error:  # each version of the library has its own HTTP client
        if cached:
            return cached
        raise StudyError(
            f"could not download {repository} ({cause_of(error)}). Check the name and the connection."
        ) from error
    names = [each.rfilename for each in info.siblings or ()]
    weights = next(filter(None, ([*filter(kind.fullmatch, names)] for kind in WEIGHTS)), [])
    if "config.json" not in names or not weights:
        raise StudyError(f"{repository} has no config.json with weights beside it, so it is not a model's repository.")
    for name in [*filter(DESCRIPTIONS.fullmatch, names), *weights]:
        file = huggingface_hub.hf_hub_download(repository, name, revision=info.sha)
    # Only a download by name notes which commit that name stands for, which a later offline run needs.
    if not cached or cached.revision != info.sha:
        huggingface_hub.hf_hub_download(repository, "config.json", revision=revision)
    return Snapshot(Path(file).parent, str(info.sha))


def latest_revision(repository: str) -> str | None:
    """None where the hub does not answer."""
    import huggingface_hub

    try:
        return huggingface_hub.model_info(repository, timeout=PATIENCE).sha
    except Exception:
        return None


def _cached(repository: str, revision: str | None) -> Snapshot | None:
    import huggingface_hub

    if not isinstance(config := huggingface_hub.try_to_load_from_cache(repository, "config.json", None, revision), str):
        return None
    folder = Path(config).parent
    names = {file.name for file in folder.iterdir() if file.exists()}
    index = published(folder, "model.safetensors.index.json") or published(folder, "model.weights.json")
    shards = {
        name for part in index.get("weight_map", {}).values() for name in (part if type(part) is list else [part])
    }
    is_whole = shards <= names and any(kind.fullmatch(name) for kind in WEIGHTS for name in names - {"task.weights.h5"})
    return Snapshot(folder, folder.name) if is_whole else None


def published(folder: Path, file: str) -> dict[str, Any]:
    """One of its JSON files; empty where there is none."""
    return dict(read_json(folder / file)) if (folder / file).is_file() else {}


def published_names(config: dict[str, Any]) -> list[str] | None:
    if by_index := config.get("id2label"):
        return [by_index[str(index)] for index in range(len(by_index))]
    return config.get("label_names")
