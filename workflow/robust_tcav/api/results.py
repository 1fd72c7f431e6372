"""What `run` and `score` return."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from robust_tcav.api.cav import Cav
from robust_tcav.api.model import Model
from robust_tcav.backends.info import ModelInfo
from robust_tcav.cavs.averaging import mean_cav
from robust_tcav.cavs.fitting import CavsAt
from robust_tcav.core.messages import StudyError, suggest
from robust_tcav.store.packs import Store


@dataclass(frozen=True)
class Fitted:
    """One model's CAVs, wherever they are kept."""

    info: ModelInfo
    layers: list[str]
    concepts: CavsAt
    store: Store
    load: Callable[[], Model]


class Results:
    """`tables` has every table by name, as a DataFrame. Printing the results gives the `answers` in words."""

    def __init__(
        self, tables: dict[str, pd.DataFrame], answers: str, fitted: Mapping[str, Fitted], report: Path | None = None
    ) -> None:
        self.tables, self.answers, self.report, self._fitted = tables, answers, report, fitted
        self.summary, self.scores, self.controls = tables["summary"], tables["scores"], tables["controls"]

    def __repr__(self) -> str:
        return self.answers + (f"\nReport: {self.report}" if self.report else "")

    def model(self, name: str | None = None) -> Model:
        """The model as it was scored, for `Cav.apply`."""
        return self._fitted[_one_of(name, self._fitted, "model")].load()

    def cav(
        self,
        concept: str,
        layer: str | None = None,
        *,
        model: str | None = None,
        method: str | None = None,
        negative_size: int | None = None,
    ) -> Cav:
        """The mean of a concept's runs: by default those of the method `mean`, at the largest negative size."""
        fitted = self._fitted[_one_of(model, self._fitted, "model")]
        concept, layer = _one_of(concept, fitted.concepts, "concept"), _one_of(layer, fitted.layers, "layer")
        contrasts = list(fitted.concepts[concept](layer))
        methods, sizes = contrasts[0].cavs, sorted({contrast.negative_size for contrast in contrasts})
        method = _one_of(method or ("mean" if "mean" in methods else next(iter(methods))), methods, "method")
        size = int(_one_of(str(negative_size or sizes[-1]), map(str, sizes), "negative_size"))
        runs = [contrast for contrast in contrasts if contrast.negative_size == size]
        if not (mean := mean_cav(runs, method, fitted.store.activations(layer).rows)):
            raise StudyError(f"{method} found no direction for “{concept}” at {layer}. Try another layer.")
        info = fitted.info
        origin = (info.weights_sha256, info.preprocessing, np.array(info.scaled_colours))
        return Cav(concept, layer, method, info.shape_of(layer), mean.vector, mean.bias, *origin)


def _one_of(asked: str | None, known: Iterable[str], kind: str) -> str:
    names = list(known)
    if asked is None and len(names) > 1:
        raise StudyError(f"Say which {kind}. The choices are: {', '.join(names)}.")
    if asked is not None and asked not in names:
        raise StudyError(f"These results have no {kind} '{asked}'. {suggest(str(asked), names)}")
    return asked or names[0]
