from typing import Annotated, Any, ClassVar, TypedDict

import numpy as np
from pydantic import AfterValidator, Field

from robust_tcav.cavs.methods import METHODS, known_methods
from robust_tcav.core.settings import Names, Seed
from robust_tcav.experiments.base import Rows, Simulation
from robust_tcav.experiments.shared.refits import Refits, Sides
from robust_tcav.experiments.shared.views import roles_of

CENTRE = np.array([1.5, 1.0])  # of the concept; the negatives are opposite, 3.6 standard deviations away


class TurnRow(TypedDict):
    """One method's boundary, with all the points and without the most influential."""

    method: str
    cosine: float
    degrees: float
    original_cav_x: float
    original_cav_y: float
    original_bias: float
    cav_x: float
    cav_y: float
    bias: float


class PointRow(TypedDict):
    method: str
    role: str
    x: float
    y: float


class Classifiers(Simulation):
    """How far each method's CAV turns when it loses its most influential concept point, in two dimensions."""

    tables: ClassVar = {"classifiers": [*TurnRow.__annotations__], "classifiers_points": [*PointRow.__annotations__]}

    methods: Annotated[Names, AfterValidator(known_methods)] = Field(default_factory=lambda: list(METHODS))
    points: Annotated[int, Field(ge=2, le=500)] = 20  # on each side
    seed: Seed = 0

    def run(self, methods: dict[str, dict[str, Any]]) -> Rows:
        points = np.random.default_rng(self.seed).normal(size=(2, self.points, 2)) + np.array([[CENTRE], [-CENTRE]])
        points = points.reshape(-1, 2)
        names = [str(number) for number in range(2 * self.points)]
        refits = Refits(points, names)
        whole = Sides(names[: self.points], names[self.points :])
        choices = [whole, *(whole.without([point]) for point in whole.concept)]
        for name in self.methods:
            cavs = refits.fit(METHODS[name].model_validate(methods.get(name, {})), choices, seed=0)
            cosines = refits.cosines(cavs, cavs)
            most = 1 + int(np.argsort(cosines[1:])[0])
            vectors = cavs.coefficients @ points if cavs.vectors is None else cavs.vectors[:, :].astype(np.float64)
            row = TurnRow(
                method=name,
                cosine=cosines[most],
                degrees=np.degrees(np.arccos(cosines[most])),
                original_cav_x=vectors[0, 0],
                original_cav_y=vectors[0, 1],
                original_bias=cavs.bias[0],
                cav_x=vectors[most, 0],
                cav_y=vectors[most, 1],
                bias=cavs.bias[most],
            )
            yield "classifiers", row
            for role, (x, y) in zip(roles_of(whole, choices[most]).values(), points, strict=True):
                yield "classifiers_points", PointRow(method=name, role=role, x=x, y=y)
