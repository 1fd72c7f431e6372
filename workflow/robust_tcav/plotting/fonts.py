"""Fonts for names in scripts that the main font lacks."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.font_manager import fontManager

from robust_tcav.core.messages import progress

# The usual ones of Linux, macOS and Windows, by the start of their names.
FALLBACKS = (
    *("Noto Sans CJK", "Source Han Sans", "PingFang", "Hiragino Sans", "Microsoft YaHei", "Yu Gothic", "WenQuanYi"),
    *("Droid Sans Fallback", "IPAGothic", "IPAexGothic", "Apple SD Gothic", "Malgun Gothic", "NanumGothic"),
    *("Arial Unicode", "Noto Sans Thai", "Noto Sans Devanagari"),
)


def font_families() -> list[str]:
    """Matplotlib takes each character from the first that has it."""
    logging.getLogger("matplotlib.font_manager").addFilter(_is_news)
    installed = sorted({font.name for font in fontManager.ttflist})
    found = (next((name for name in installed if name.startswith(start)), None) for start in FALLBACKS)
    return ["sans-serif", *filter(None, found)]


def _is_news(record: logging.LogRecord) -> bool:
    """Few of those fonts have a bold face."""
    return "font weight" not in record.getMessage()


@contextmanager
def telling_of_missing_fonts() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        yield
    for warning in caught:
        warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    if any(re.match(r"Glyph \d+ .*missing", str(warning.message)) for warning in caught):
        progress.info(
            "Warning: the figures show some characters of your names as boxes. Install a font that has them, such as "
            "Noto Sans CJK, and delete %s and the report's figures.",
            mpl.get_cachedir(),
        )
