"""When two cells, or two file names, mean the same, though a spreadsheet or a typist has changed one."""

import re
import unicodedata
from functools import lru_cache

WHOLE_NUMBER = re.compile(r"([+-]?)0*([0-9]+)(?:[.,](?!000$)0+)?")  # 1,000 and 1.000 may be a thousand
ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def plain_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("\ufeff", "").casefold().split())


@lru_cache(maxsize=2**16)
def plain_value(cell: str) -> str:
    text = plain_text(cell).replace("−", "-").removesuffix(" 00:00:00")  # a workbook's dates have a time
    text = text.removesuffix(".")  # alone, it is Stata's empty cell
    if number := WHOLE_NUMBER.fullmatch(text):
        return number[1].strip("+") + number[2]
    return ANSWERS.get(text, text)


def plain_name(name: str) -> str:
    """Without the leading zeros that a spreadsheet drops from an id, and the .0 that pandas adds to one."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])|(?<=[0-9])\.0(?![0-9])", "", plain_text(name))
