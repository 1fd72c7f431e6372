"""The cards and headlines of a report or a notebook's cell, read back from its HTML."""

import base64
import html
import io
import re
from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass
class Card:
    title: str
    name: str
    crops: list
    sides: list
    answers: list
    line: str | None


def html_of(shown):
    return shown._repr_html_() if hasattr(shown, "_repr_html_") else (shown.report / "index.html").read_text("utf-8")


def text_of(markup):
    return html.unescape(re.sub(r"<.*?>", "", markup))


def line_in(markup):
    return next(map(text_of, re.findall(r'<code class="line">(.*?)</code>', markup, re.DOTALL)), None)


def cards_in(shown):
    cards = []
    for markup in re.findall(r'<article class="card.*?</article>', html_of(shown), re.DOTALL):
        words, _, contrast = markup.partition('<div class="contrast">')
        title = re.search(r"<h5>(.*?)</h5>", words, re.DOTALL)[1]
        name = text_of(re.search(r"<strong>(.*?)</strong>", title, re.DOTALL)[1])
        crops, sides = (re.findall(r"base64,([\w+/=]+)", part) for part in (words, contrast))
        answers = [*map(text_of, re.findall(r"<strong>(.*?)</strong>", contrast))]
        cards.append(Card(text_of(title), name, crops, sides, answers, line_in(words)))
    return cards


def headlines_in(shown):
    """Each one's result, and its line to copy."""
    found = re.findall(r'<div class="headline (\w+)">(.*?)</div>', html_of(shown), re.DOTALL)
    return [(result, line_in(markup)) for result, markup in found]


def has_green(picture):
    red, green, blue = np.asarray(Image.open(io.BytesIO(base64.b64decode(picture))).convert("RGB"), int).T
    return bool(np.mean((green > 220) & (red < 50) & (blue < 50)) > 0.02)
