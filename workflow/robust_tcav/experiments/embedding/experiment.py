import sys
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, TypedDict

import numpy as np
from pydantic import BeforeValidator, Field

from robust_tcav.core.blocks import Floats, Matrix, gram
from robust_tcav.core.settings import as_list
from robust_tcav.core.shuffling import shuffled
from robust_tcav.experiments.averaged_cav import AveragedCav
from robust_tcav.experiments.base import Inspection, Rows, note
from robust_tcav.experiments.model_data import ModelData
from robust_tcav.experiments.rows import CavKeys, columns_of
from robust_tcav.experiments.shared.planes import Plane, components, principal_plane, sparse_plane

Technique = Literal["pca", "sparse_pca", "tsne", "umap"]
TECHNIQUES: list[Technique] = ["pca", "sparse_pca", "tsne", "umap"]
THUMBNAILS_ACROSS = 9


class _Map(TypedDict):
    layer: str
    technique: Technique


class Member(TypedDict):
    concept: str  # or the name of the negatives
    category: str | None
    is_control: bool
    sha256: str


class PointRow(_Map, Member):
    x: float
    y: float
    photo: bool


class CavPointRow(CavKeys):
    """An image in the plane of one concept and its negatives, with the CAV's boundary in that plane."""

    technique: str
    role: str
    sha256: str
    x: float
    y: float
    cav_x: float
    cav_y: float
    bias: float
    in_plane: float  # the length of the part of the CAV that lies in it


class Embedding(Inspection):
    """The concepts' and the negatives' activations in two dimensions."""

    needs_categories: ClassVar = True
    tables: ClassVar = {"embedding": columns_of(PointRow), "embedding_cavs": columns_of(CavPointRow)}

    techniques: Annotated[list[Technique], Field(min_length=1), BeforeValidator(as_list)] = TECHNIQUES
    count: Annotated[int, Field(ge=2, le=500)] = 50
    sparse_features: Annotated[int, Field(ge=1, le=10_000)] = 500
    perplexity: Annotated[float, Field(gt=0)] = 30
    neighbours: Annotated[int, Field(ge=2)] = 15

    def run(self, model: ModelData) -> Rows:
        sets = [(name, False, photos) for data in model.concept_data for name, photos in data.concepts.items()]
        sets += [(data.control, True, data.pooled_negatives()) for data in model.concept_data]
        points = [
            Member(
                concept=name,
                category=None if is_control else model.categories.get(name),
                is_control=is_control,
                sha256=photo,
            )
            for name, is_control, photos in sets
            for photo in self._chosen(photos, model.seed)
        ]
        techniques: list[Technique] = []
        for technique in dict.fromkeys(self.techniques):
            key = {"tsne": "perplexity", "umap": "neighbours"}.get(technique)
            if key and getattr(self, key) >= len(points):
                yield note(f"Skipped {technique}: {key} must be below the {len(points)} images. Lower it.")
            else:
                techniques.append(technique)
        for layer in model.layers:
            activations = model.concept_data[0].activations(layer, [point["sha256"] for point in points])
            for technique, places in self._embeddings(activations, techniques, model.seed):
                pictured = spread_out(places) if layer == model.middle_layer else set()
                for number, (point, (x, y)) in enumerate(zip(points, places, strict=True)):
                    row = PointRow(layer=layer, technique=technique, **point, x=x, y=y, photo=number in pictured)
                    yield "embedding", row
            for cav in model.cavs(layer):
                yield from self._cav_rows(cav, model.seed)

    def _chosen(self, photos: list[str], seed: int) -> list[str]:
        return shuffled(photos, seed, "embedding")[: self.count]

    def _embeddings(
        self, activations: Matrix, techniques: list[Technique], seed: int
    ) -> Iterator[tuple[Technique, Floats]]:
        scores = components(gram(activations))
        planes = self._planes(activations, scores)
        for technique in techniques:
            if technique in planes:
                yield technique, planes[technique].place(activations)
            elif not scores.any():
                yield technique, scores[:, :2]
            else:
                yield technique, (self._tsne if technique == "tsne" else self._umap)(scores, seed)

    def _planes(self, activations: Matrix, scores: Floats) -> dict[str, Plane]:
        planes = {"pca": principal_plane(activations, scores)}
        if "sparse_pca" in self.techniques:
            planes["sparse_pca"] = sparse_plane(activations, planes["pca"], self.sparse_features)
        return planes

    def _tsne(self, scores: Floats, seed: int) -> Floats:
        from sklearn.manifold import TSNE

        return np.asarray(TSNE(perplexity=self.perplexity, random_state=seed).fit_transform(scores), np.float64)

    def _umap(self, scores: Floats, seed: int) -> Floats:
        # UMAP would import both frameworks, for a variant that is not used here.
        sys.modules.setdefault("umap.parametric_umap", None)  # type: ignore[arg-type]
        from umap import UMAP

        # Its default start, from the neighbours' graph, is not repeatable where that graph falls into parts.
        umap = UMAP(n_neighbors=self.neighbours, init=scores[:, :2].copy(), random_state=seed, n_jobs=1)
        return np.asarray(umap.fit_transform(scores), np.float64)

    def _cav_rows(self, cav: AveragedCav, seed: int) -> Rows:
        sides = {"concept": cav.data.concepts[cav.concept], "negative": cav.data.pooled_negatives()}
        roles = {photo: role for role, photos in sides.items() for photo in self._chosen(photos, seed)}
        activations = cav.data.activations(cav.layer, list(roles))
        for technique, plane in self._planes(activations, components(gram(activations))).items():
            normal, offset = plane.boundary(cav.vector, cav.bias)
            in_plane = float(np.linalg.norm(normal @ plane.axes))
            for (photo, role), (x, y) in zip(roles.items(), plane.place(activations), strict=True):
                row = CavPointRow(
                    **cav.keys,
                    technique=technique,
                    role=role,
                    sha256=photo,
                    x=x,
                    y=y,
                    cav_x=normal[0],
                    cav_y=normal[1],
                    bias=offset,
                    in_plane=in_plane,
                )
                yield "embedding_cavs", row


def spread_out(places: Floats) -> set[int]:
    """Points far enough apart for their thumbnails not to overlap, from the outside in."""
    span = np.ptp(places, axis=0)
    cells = (places - places.mean(axis=0)) / np.where(span > 0, span, 1) * (THUMBNAILS_ACROSS - 1)
    chosen: list[int] = []
    for point in np.argsort(-np.linalg.norm(cells, axis=1), kind="stable").tolist():
        if (abs(cells[chosen] - cells[point]).max(axis=1) >= 1).all():
            chosen.append(point)
    return set(chosen)
