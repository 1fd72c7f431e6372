"""A figure that is laid out from the top down, in inches. Matplotlib's solvers take minutes over hundreds of panels."""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import BboxTransformTo, ScaledTranslation

from robust_tcav.plotting.theme import INK, wrapped

LEGEND_COLUMNS = 4
LEAST_WIDTH, BLOCK_TITLE, TEXT_LINE, CHARACTER = 7.5, 0.32, 0.17, 0.078


class NotebookFigure(Figure):
    """A notebook shows it even where pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(content := io.BytesIO(), format="png")
        return content.getvalue()


class Page:
    def __init__(self, width: float, legend: Sequence[Artist] = ()) -> None:
        self.figure = NotebookFigure()
        self.width = max(LEAST_WIDTH, width)
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        # Given as labels, a name that starts with an underscore is not taken for a hidden one.
        if labels := [str(key.get_label()) for key in legend]:
            self.figure.legend(legend, labels, loc="upper center", ncols=LEGEND_COLUMNS, frameon=False)
        line = 0.22 + TEXT_LINE * any("\n" in label for label in labels)
        self.top = 0.15 + line * math.ceil(len(labels) / LEGEND_COLUMNS)  # how far down the next thing goes

    def add_title(self, title: str) -> None:
        title = wrapped(title, int(self.width * 9))
        self.add_text(0.12, 0.08, title, weight="bold", size=11)
        self.top += BLOCK_TITLE + TEXT_LINE * title.count("\n")

    def add_text(self, left: float, down: float, text: str, **style: Any) -> None:
        from_top_left = self.figure.dpi_scale_trans + ScaledTranslation(0, 1, BboxTransformTo(self.figure.bbox))
        self.figure.text(left, -self.top - down, text, {"va": "top", "color": INK} | style, transform=from_top_left)

    def add_axes(self, left: float, width: float, height: float) -> Axes:
        """At `top`, which stays where it is, so that others can stand beside it."""
        self._boxes[axes := self.figure.add_axes((0, 0, 1, 1))] = (left, self.top + height, width, height)
        return axes

    def finish(self, left_over: int = 0, advice: str = " Narrow the experiment to draw them.") -> NotebookFigure:
        """`left_over` counts the blocks that were not drawn."""
        if left_over:
            self.add_title(f"{left_over} more are in the table.{advice}")
        self.figure.set_size_inches(self.width, self.top)
        for axes, (left, bottom, width, height) in self._boxes.items():
            axes.set_position((left / self.width, 1 - bottom / self.top, width / self.width, height / self.top))
        return self.figure


def blank_figure() -> NotebookFigure:
    figure = NotebookFigure(figsize=(LEAST_WIDTH, 0.6))
    figure.text(0.5, 0.5, "Nothing to show: the report's notes say why.", ha="center", va="center", color=INK)
    return figure


def in_lines(items: Sequence[Any], across: int) -> list[Sequence[Any]]:
    return [items[start : start + across] for start in range(0, len(items), across)]
