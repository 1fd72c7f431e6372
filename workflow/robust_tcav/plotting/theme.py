"""The look that all figures share."""

import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robust_tcav.cavs.methods import METHODS
from robust_tcav.core.files import staged
from robust_tcav.plotting.fonts import font_families

Style = dict[str, Any]  # Matplotlib's keywords

PALETTE = sns.color_palette("colorblind")
COLOURS = PALETTE[:7] + PALETTE[8:]  # without grey, which is for the controls
METHOD_COLOURS = dict(zip(METHODS, cycle(COLOURS)))
SIZE_MARKERS = "osD^vP"
BAND = "#e3e6ea"  # behind effects that are too small to matter
CONTROL_BAND = "#f0f0f0"
CONTROL_MARK = "#a6a6a6"
GRID = "#e6e6e6"
INK = "#222222"
CHANCE: Style = {"color": "#777777", "linestyle": "--", "linewidth": 0.9, "zorder": 1.5}
DPI = 130
LEGEND_WIDTH = 16  # characters
MOST_PIXELS = 30_000  # on a side; browsers refuse larger images


@contextmanager
def themed() -> Iterator[None]:
    settings = {
        "text.parse_math": False,  # a $ in a concept's name is a $
        "axes.grid.axis": "x",
        "grid.color": GRID,
        "axes.formatter.useoffset": False,
        "axes.titlesize": 9.5,
        "axes.titley": 1,  # else each panel's ticks are measured once more, to keep its title clear of them
        "svg.hashsalt": "robust-tcav",
        "pdf.fonttype": 42,
        "font.family": font_families(),
    }
    with sns.axes_style("whitegrid"), sns.plotting_context("paper"), mpl.rc_context(settings):  # type: ignore[arg-type]
        yield


def wrapped(name: str, width: int) -> str:
    """A name on at most two lines. One too long even for that loses its middle, since names tend to differ last."""
    if wide := sum(unicodedata.east_asian_width(letter) in "WF" for letter in name):  # each takes the room of two
        width = max(2, width * len(name) // (len(name) + wide))
    if len(name) > 2 * width:
        name = f"{name[: width - 1]}…{name[-width:]}"
    lines = textwrap.wrap(name, width)
    return "\n".join(lines if len(lines) <= 2 else [name[:width], name[width:]])


def legend_key(label: str, marker: str = "o", **style: Any) -> Line2D:
    style = {"markersize": 6} | style
    return Line2D([], [], label=label, marker=marker, linestyle="", **style)


def line_keys(styles: Mapping[str, Style]) -> list[Line2D]:
    return [Line2D([], [], label=label, **style) for label, style in styles.items()]


def method_keys(table: pd.DataFrame, label: str = "method: {}") -> list[Line2D]:
    return [legend_key(label.format(method), color=METHOD_COLOURS[method]) for method in table["method"].unique()]


def marked_controls(table: pd.DataFrame) -> pd.Series:
    """The concepts' names, with the controls' set apart from a concept of the same name."""
    return table["concept"].where(~table["is_control"].astype(bool), table["concept"] + " (control)")


def group_styles(table: pd.DataFrame) -> dict[str, Style]:
    """A colour and marker for each `group`, and grey for those that are controls."""
    styles: dict[str, Style] = {}
    for place, group in enumerate(table.loc[~table["is_control"].astype(bool), "group"].unique()):
        marker = SIZE_MARKERS[(place + place // len(COLOURS)) % len(SIZE_MARKERS)]
        styles[group] = {"color": COLOURS[place % len(COLOURS)], "marker": marker}
    return styles | {group: {"color": CONTROL_MARK, "marker": "X"} for group in table["group"] if group not in styles}


def save_figure(figure: Figure, path: Path) -> None:
    with staged(path) as scratch:
        quickly: Style = {"pil_kwargs": {"compress_level": 2}} if path.suffix == ".png" else {}
        figure.savefig(scratch, dpi=min(DPI, MOST_PIXELS / max(figure.get_size_inches())), **quickly)
