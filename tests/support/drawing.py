"""Figures drawn in memory, and the labels in them that cannot be read."""

import importlib
from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg

from robust_tcav.core.tables import read_with_pictures
from robust_tcav.plotting.theme import themed
from robust_tcav.report.catalogue import DRAWN_IN, FIGURES


def drawn(name, table_named):
    draw = getattr(importlib.import_module(f"robust_tcav.{DRAWN_IN[name]}"), f"draw_{name}")
    with themed():
        figure = draw(*map(table_named, FIGURES[name].tables))
        FigureCanvasAgg(figure).draw()
    return figure


def with_long_names(report):
    def table_named(name):
        table = read_with_pictures(report / "tables" / f"{name}.csv")
        for column in table.columns.intersection(["model", "class", "concept", "other", "control", "set", "category"]):
            table[column] = "_WIDE MAMMOTH $x^{ of a very long name that goes on and on, " + table[column]
        if "layer" in table:
            table["layer"] = "backbone/encoder/transformer_encoder_block/output_normalisation/" + table["layer"]
        return table

    return table_named


def labels_of(figure):
    labels = [*figure.texts, *figure.legends]
    for axes in figure.axes:
        labels += [axes.title, axes.xaxis.label, axes.yaxis.label]
        for place, axis in enumerate((axes.xaxis, axes.yaxis)):
            low, high = sorted(axis.get_view_interval())
            labels += [label for label in axis.get_ticklabels() if low <= label.get_position()[place] <= high]
    return [label for label in labels if label in figure.legends or label.get_text()]


def clipped_or_overlapping(figure):
    boxes = [(label, label.get_window_extent()) for label in labels_of(figure)]
    clipped = [label for label, box in boxes if not all(figure.bbox.contains(*point) for point in box.corners())]
    return clipped + [(first[0], second[0]) for first, second in combinations(boxes, 2) if first[1].overlaps(second[1])]
