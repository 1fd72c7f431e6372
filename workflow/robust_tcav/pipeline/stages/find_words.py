"""Embed some crops of the images, and find those that show each word."""

from pathlib import Path

from robust_tcav.core.files import write_json
from robust_tcav.images.folders import ImageSource
from robust_tcav.images.word_sources import input_images
from robust_tcav.words.describer import Describer
from robust_tcav.words.finding import find_words
from robust_tcav.words.settings import DescriberChoice


def run(
    output: Path,
    images: dict[str, ImageSource],
    seed: int,
    asked: list[str],
    tried: list[str],
    describer: DescriberChoice,
    embeddings: Path,
    digest_cache: Path,
) -> None:
    sets = {name: source.read(digest_cache) for name, source in images.items()}
    found = find_words(sets, input_images(images, digest_cache), asked, tried, Describer(describer, embeddings), seed)
    write_json(output, found)
