"""When two cells, or two file names, mean the same, though a spreadsheet or a typist has changed one."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

WHOLE_NUMBER = re.compile(r"([+-]?)0*([0-9]+)(?:[.,](?!000$)0+)?")  # 1,000 and 1.000 may be a thousand
THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[%s][0-9]{3}"
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "?", "-"}
ANSWERS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def plain_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).replace("\ufeff", "").casefold().split())


@lru_cache(maxsize=2**16)
def plain_value(cell: str) -> str:
    text = plain_text(cell).replace("−", "-").removesuffix(" 00:00:00")  # a workbook's dates have a time
    text = text.removesuffix(".")  # alone, it is Stata's empty cell
    if re.fullmatch(r"[+-]?[0-9]([.,][0-9]+)?e[+-][0-9]{1,2}", text):  # a spreadsheet's scientific format
        text = f"{float(text.replace(',', '.')):.15g}"
    if number := WHOLE_NUMBER.fullmatch(text):
        return number[1].strip("+") + number[2]
    return ANSWERS.get(text, text)


def plain_name(name: str) -> str:
    """Without the leading zeros that a spreadsheet drops from an id, and the .0 that pandas adds to one."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])|(?<=[0-9])\.0(?![0-9])", "", plain_text(name))


def numbers_in(cells: Sequence[str]) -> dict[str, float | None]:
    """By cell of one column: NaN where it is empty, and None where it is not clearly a number.

    1,250 is a decimal only if other cells have a decimal comma, and 1.250 only if none has.
    """
    plain = {cell: plain_value(cell) for cell in cells}
    has_commas = any(
        re.fullmatch(r"[+-]?\d*,\d+", text) and not re.fullmatch(THOUSANDS % ",", text)
        for text in map(plain_text, cells)
    )
    unclear = re.compile(THOUSANDS % ("." if has_commas else ","))

    def number(text: str) -> float | None:
        if text in NO_VALUE:
            return math.nan
        is_number = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", text) and not unclear.fullmatch(text)
        return float(text.replace(",", ".")) if is_number else None

    return {cell: number(text) for cell, text in plain.items()}
