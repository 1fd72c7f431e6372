from pathlib import Path

from robust_tcav.core.digests import save_digests
from robust_tcav.core.files import read_json, write_json
from robust_tcav.images.sources import Sources
from robust_tcav.images.word_regions import FoundWords


def run(output: Path, sources: Sources, found_words: dict[str, Path], digest_cache: Path) -> None:
    write_json(output, with_words(sources, found_words).select(digest_cache))
    save_digests(digest_cache)


def with_words(sources: Sources, files: dict[str, Path]) -> Sources:
    """`files` are the describer's, by concept."""
    words = dict(sources.words)
    for name, file in files.items():
        regions = FoundWords.model_validate(read_json(file)).regions(words[name].words or "")
        words[name] = words[name].model_copy(update={"regions": regions})
    return sources.model_copy(update={"words": words})
