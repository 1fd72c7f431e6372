"""A Hugging Face repository at one revision, as a local folder, and what such a folder says of its model."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from robust_tcav.core.files import digest_of, digest_of_file, read_json
from robust_tcav.core.messages import StudyError, cause_of

HUB = "hf://"
ADAPTER = "adapter_config.json"  # of peft
PATIENCE = 4  # seconds, after which a cached copy is used
COMMIT = re.compile(r"[0-9a-f]{40}")
DESCRIPTIONS = re.compile(r"[^/]+\.(json|py)")
# A repository may hold its weights in several formats. The first that it has is taken.
WEIGHTS = [re.compile(pattern) for pattern in (r"[^/]+\.weights\.h5", r"model[^/]*\.safetensors", r"[^/]+\.(bin|pth)")]


class Commit(NamedTuple):
    sha: str
    is_current: bool  # not so where the hub did not say what a branch or tag now stands for


class Snapshot(NamedTuple):
    folder: Path
    revision: str  # a commit's hash
    is_current: bool = True

    def digest_of_descriptions(self) -> str:
        """With the same weights, another commit can still give another model."""
        files = sorted(file for file in self.folder.iterdir() if DESCRIPTIONS.fullmatch(file.name))
        return digest_of({file.name: digest_of_file(file) for file in files})


def current_commit(repository: str, revision: str | None, last_used: str | None = None) -> Commit:
    """Where the hub does not answer, it is that of the cached copy, or else the one last used."""
    if revision and COMMIT.fullmatch(revision):
        return Commit(revision, True)
    cached = _cached(repository, revision)
    known = cached.revision if cached else last_used
    if info := _ask_hub(repository, revision, has_other_way=bool(known)):
        return Commit(str(info.sha), True)
    return Commit(str(known), bool(revision and str(known).startswith(revision)))


def downloaded_commit(repository: str, revision: str | None) -> str:
    """The hub is asked only if nothing has been downloaded."""
    cached = _cached(repository, revision)
    return cached.revision if cached else current_commit(repository, revision).sha


def _ask_hub(repository: str, revision: str | None, has_other_way: bool) -> Any:
    import huggingface_hub

    try:
        return huggingface_hub.model_info(repository, revision=revision, timeout=PATIENCE if has_other_way else 60)
    except huggingface_hub.errors.RevisionNotFoundError:
        raise StudyError(f"{repository} has no revision '{revision}'. Correct it, or remove revision.") from None
    except Exception as error:  # each version of the library has its own HTTP client
        if has_other_way:
            return None
        raise StudyError(
            f"could not download {repository} ({cause_of(error)}). Check the name and the connection."
        ) from error


def snapshot(repository: str, revision: str | None) -> Snapshot:
    """The hub is not asked about a commit that is in its cache."""
    import huggingface_hub

    commit = current_commit(repository, revision)
    if cached := _cached(repository, commit.sha):
        note_in_cache(repository, revision, commit.sha)
        return cached._replace(is_current=commit.is_current)
    info = _ask_hub(repository, commit.sha, has_other_way=False)
    names = [sibling.rfilename for sibling in info.siblings or ()]
    weights = next(filter(None, ([*filter(kind.fullmatch, names)] for kind in WEIGHTS)), [])
    if "config.json" not in names or not weights:
        raise StudyError(f"{repository} has no config.json with weights beside it, so it is not a model's repository.")
    for name in [*filter(DESCRIPTIONS.fullmatch, names), *weights]:
        file = huggingface_hub.hf_hub_download(repository, name, revision=info.sha)
    note_in_cache(repository, revision, commit.sha)
    return Snapshot(Path(file).parent, commit.sha)


def note_in_cache(repository: str, revision: str | None, commit: str) -> None:
    """Only a download by name notes which commit that name stands for, which a later offline run needs."""
    import huggingface_hub

    if not (cached := _cached(repository, revision)) or cached.revision != commit:
        with suppress(Exception):  # the model is at hand, whatever the hub says now
            huggingface_hub.hf_hub_download(repository, "config.json", revision=revision)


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


def describes_two_towers(folder: Path) -> bool:
    try:
        config = published(folder, "config.json")
    except (ValueError, TypeError):  # loading the model says what is wrong with it
        return False
    is_classifier = any(name.endswith("Classification") for name in config.get("architectures") or ())
    return {"text_config", "vision_config"} <= config.keys() and not is_classifier
