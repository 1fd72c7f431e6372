"""What a Hugging Face repository, or a folder laid out like one, says of its model."""

from pathlib import Path
from typing import Any

from robust_tcav.core.files import read_json

HUB = "hf://"


def published(source: str, file: str) -> dict[str, Any]:
    """One of its JSON files; empty where there is none."""
    import huggingface_hub

    path = Path(source) / file
    if source.startswith(HUB):
        try:
            path = Path(huggingface_hub.hf_hub_download(source.removeprefix(HUB), file))
        except huggingface_hub.errors.EntryNotFoundError:
            return {}
    return dict(read_json(path)) if path.is_file() else {}


def published_names(config: dict[str, Any]) -> list[str] | None:
    if by_index := config.get("id2label"):
        return [by_index[str(index)] for index in range(len(by_index))]
    return config.get("label_names")
