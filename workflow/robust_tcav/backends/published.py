"""What a published model's files add to its keys, before any framework is loaded."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from robust_tcav.backends.hub_files import ADAPTER, HUB, describes_two_towers
from robust_tcav.backends.spec import NetworkSpec
from robust_tcav.backends.torch import embeds_texts


def completed(spec: NetworkSpec, labels: list[str] | None, model: Any = None) -> NetworkSpec:
    """A model of images and texts takes its labels as prompts. It runs in PyTorch, and so does an adapter."""
    folder = None if model is not None else _folder_of(spec, may_download=bool(labels or spec.prompts))
    if embeds_texts(model) or (folder and describes_two_towers(folder) and spec.may_be_zero_shot):
        return spec.model_copy(update={"framework": spec.framework or "torch", "prompts": spec.prompts or labels})
    if folder and (folder / ADAPTER).is_file():
        return spec.model_copy(update={"framework": spec.framework or "torch"})
    return spec


def _folder_of(spec: NetworkSpec, may_download: bool) -> Path | None:
    """One that has its config.json. Loading the model says why there is none."""
    source = spec.source or ""
    if not (source.startswith(HUB) and spec.repository):
        return Path(source) if source and Path(source).is_dir() else None
    import huggingface_hub

    with suppress(Exception):  # each version of the library has its own HTTP client
        cached = huggingface_hub.try_to_load_from_cache(spec.repository, "config.json", None, spec.asked_revision)
        if isinstance(cached, str):
            return Path(cached).parent
        if may_download:
            return Path(
                huggingface_hub.hf_hub_download(spec.repository, "config.json", revision=spec.asked_revision)
            ).parent
    return None
