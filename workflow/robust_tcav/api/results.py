"""What `run` and `score` return."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from robust_tcav.api.cav import Cav
from robust_tcav.api.model import Model
from robust_tcav.backends.info import ModelInfo
from robust_tcav.cavs.averaging import mean_cav
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.files import write_json
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.report.card_pictures import Pictures
from robust_tcav.report.headlines import headlines
from robust_tcav.report.notebook import notebook_cell
from robust_tcav.report.short_answer import ShortAnswer
from robust_tcav.store.packs import Store

if TYPE_CHECKING:
    from robust_tcav.plotting.page import NotebookFigure


@dataclass(frozen=True)
class ModelCavs:
    """One model's CAVs, wherever they are kept."""

    info: ModelInfo
    layers: list[str]
    concepts: CavsAt
    store: Store
    load: Callable[[], Model]


class Results:
    """`tables` has every table by name, as a DataFrame. Printing the results gives the short answer."""

    def __init__(
        self,
        short: ShortAnswer,
        answers: str,
        pictures: Callable[[], Pictures],
        fitted: Mapping[str, ModelCavs],
        report: Path | None = None,
        study_file: str | None = None,
    ) -> None:
        self.tables = dict(short.tables)
        self.answers = answers
        self.report = report
        self.summary, self.scores, self.controls = (self.tables[name] for name in ("summary", "scores", "controls"))
        self._short = short
        self._pictures = pictures
        self._study_file = study_file
        self._fitted = fitted

    def __repr__(self) -> str:
        return self._short.text() + (f"\nReport: {self.report}" if self.report else "")

    def _repr_html_(self) -> str:
        short = self._short
        return notebook_cell(
            headlines=headlines(short, self._study_file) if short.release.result else (),
            warnings=short.warnings,
            lines=[*(line for model in short.models for line in short.lines_beside_cards(model)), *short.verdicts],
            cards=short.cards,
            pictures=self._pictures(),
            figures=[self.plot()] if "ranking" in self.tables else (),
            is_a_study=bool(self._study_file),
        )

    @property
    def ranking(self) -> pd.DataFrame:
        """Each class's concepts, from the largest reliance down."""
        if self.summary.empty:
            raise StudyError('This study has no concepts to rank. Look in tables["scan"] or tables["discover"].')
        if "ranking" not in self.tables:
            raise StudyError("These results have no ranking, because reliance was turned off. Turn it on.")
        return self.tables["ranking"]

    @property
    def passed(self) -> bool:
        """Whether the release check passes."""
        if not self._short.release.result:
            raise StudyError("There is nothing to check. Name a concept under rejects.")
        return self._short.release.passed

    def plot(self) -> "NotebookFigure":
        """The ranked chart, as a Matplotlib figure."""
        from robust_tcav.plotting.theme import themed
        from robust_tcav.reliance.figures import draw_ranking

        with themed():
            return draw_ranking(self.ranking)

    def model(self, name: str | None = None) -> Model:
        """The model as it was scored, for `Cav.apply`."""
        return self._fitted[one_of(name, self._fitted, "model")].load()

    def save_regions(self, concept: str, file: str | os.PathLike[str], model: str | None = None) -> None:
        """Write the crops that stood for a concept's words. As `{"regions": file}`, they need no describer."""
        records = self._short.records
        words = records[one_of(model, records, "model")].photos.words
        write_json(Path(file).expanduser(), words[one_of(concept, words, "concept of words")].regions)

    def cav(
        self,
        concept: str,
        layer: str | None = None,
        *,
        model: str | None = None,
        method: str | None = None,
        negative_size: int | None = None,
    ) -> Cav:
        """The mean of a concept's runs.

        Args:
            concept: The concept's name.
            layer: Needed if several were tested.
            model: Needed if the study has several.
            method: By default `mean`, or else the first.
            negative_size: By default, the largest.
        """
        fitted = self._fitted[one_of(model, self._fitted, "model")]
        concept = one_of(concept, fitted.concepts, "concept")
        layer = one_of(layer, fitted.layers, "layer")
        contrasts = list(fitted.concepts[concept](layer))
        methods = contrasts[0].cavs
        sizes = sorted({contrast.negative_size for contrast in contrasts})
        method = one_of(method or ("mean" if "mean" in methods else next(iter(methods))), methods, "method")
        size = int(one_of(str(negative_size or sizes[-1]), map(str, sizes), "negative_size"))
        runs = [contrast for contrast in contrasts if contrast.negative_size == size]
        if not (mean := mean_cav(runs, method, fitted.store.activations(layer).rows)):
            raise StudyError(f"{method} found no direction for “{concept}” at {layer}. Try another layer.")
        info = fitted.info
        origin = (info.weights_sha256, info.preprocessing, np.array(info.scaled_colours))
        return Cav(concept, layer, method, info.shape_of(layer), mean.vector, mean.bias, *origin)


def one_of(asked: str | None, known: Iterable[str], kind: str) -> str:
    names = list(known)
    if asked is None and len(names) > 1:
        raise StudyError(f"Say which {kind}. The choices are: {', '.join(names)}.")
    if asked is not None and asked not in names:
        raise StudyError(f"These results have no {kind} '{asked}'. {suggest(str(asked), names)}")
    return asked or names[0]
