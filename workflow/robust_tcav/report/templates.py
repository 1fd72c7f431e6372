"""The HTML templates, and the filters that they may use."""

import math
from pathlib import Path

import jinja2

from robust_tcav.core.messages import counted, listed
from robust_tcav.reliance.sentences import reliance_text
from robust_tcav.report.inlining import data_address
from robust_tcav.tcav.sentences import alignment_text, score_text


def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(__file__).parent, Path(__file__).parents[1]]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        alignment=alignment_text,
        reliance=reliance_text,
        score=score_text,
        fixed=_fixed,
        p=_p_value,
        inline=data_address,
        listed=listed,
        counted=counted,
    )
    return environment


def _fixed(value: float, layout: str = ".2f") -> str:
    return "–" if math.isnan(value) else format(value, layout).replace("-", "−")


def _p_value(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.1e}" if value < 1e-4 else f"{value:.2g}"
