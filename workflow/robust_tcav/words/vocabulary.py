"""Lists of words: one word or phrase on each line, and comments that start with #."""

from functools import cache
from pathlib import Path

from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import checked, read_text
from robust_tcav.words.settings import BUILT_IN, Words

MOST_WORDS = 20_000


@cache
def built_in_words() -> list[str]:
    return read_words(BUILT_IN)


def read_words(file: Path) -> list[str]:
    lines = [line.strip() for line in read_text(file).splitlines()]
    words = [line for line in lines if line and not line.startswith("#")]
    if not words:
        raise StudyError(f"{file} has no words. Put one word or phrase on each line.")
    if len(words) > MOST_WORDS:
        raise StudyError(f"{file} has {len(words):,} words, and a vocabulary may have {MOST_WORDS:,}. Shorten it.")
    if len(words) == 1 and words[0].count(",") > 1:
        raise StudyError(f"{file} has all its words on one line. Put one word or phrase on each line.")
    return list(dict.fromkeys(checked(Words, phrase, file.name) for phrase in words))
