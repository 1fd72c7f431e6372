"""A CAV at full width, which can be saved and applied to new images."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from robust_tcav.api.images import ImagesArgument, gather
from robust_tcav.api.model import Model
from robust_tcav.api.serialising import serialised
from robust_tcav.backends.outputs import GradientKind, gradient_factors
from robust_tcav.core.blocks import Floats
from robust_tcav.core.files import digest_of, staged
from robust_tcav.core.messages import StudyError, printable
from robust_tcav.core.settings import checked
from robust_tcav.store.packs import open_hdf5

TEXTS = ("concept", "layer", "method", "weights_sha256", "preprocessing")


@dataclass(frozen=True, eq=False)
class Cav:
    """The classifier `vector·activations + bias > 0`. `vector` has unit length and points to the concept."""

    concept: str
    layer: str
    method: str
    shape: tuple[int, ...]  # the layer's: `vector.reshape(shape)` undoes the flattening
    vector: Floats = field(repr=False)
    bias: float
    weights_sha256: str = field(repr=False)
    preprocessing: str = field(repr=False)
    scaled_colours: Floats = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """As an HDF5 file, which holds numbers and names but no images and no code."""
        with staged(Path(path).expanduser()) as scratch, open_hdf5(scratch, "w") as file:
            file["vector"] = self.vector
            file.attrs.update({name: getattr(self, name) for name in (*TEXTS, "shape", "bias", "scaled_colours")})
            file.attrs["checksum"] = self._checksum()

    def _checksum(self) -> str:
        texts = [getattr(self, name) for name in TEXTS]
        numbers = np.concatenate([self.vector, [self.bias], self.shape, self.scaled_colours], dtype="<f8")
        return digest_of([texts, hashlib.sha256(numbers.tobytes()).hexdigest()])

    @serialised
    def apply(
        self,
        model: Model,
        photos: ImagesArgument,
        label: int | str | None = None,
        gradient: GradientKind = "probability",
    ) -> pd.DataFrame:
        """Measure the concept in other images.

        Args:
            model: The model that this CAV was fitted for.
            photos: The images, as for `score`.
            label: A class's index or name, to get its sensitivity too.
            gradient: The output that is differentiated for that.

        Returns:
            A row for each image: its `margin` from the boundary, whether it `is_concept`, and its activations'
            `cosine`. With a `label`, it also has the `sensitivity`, whose share above 0 is the TCAV score.
        """
        self._check(model)
        gradient = checked(GradientKind, gradient, "gradient")
        index = None if label is None else model.info.find_label(label, model.labels, "label")
        found = gather(photos, "photos", lambda: model.array_shape)
        parts = []
        for result in model.passes(found, [self.layer], index, gradient):
            activations = result.activations[self.layer].reshape(-1, len(self.vector)).astype(np.float64)
            along = activations @ self.vector
            lengths = np.linalg.norm(activations, axis=1)
            part = pd.DataFrame({"margin": along + self.bias, "is_concept": along + self.bias > 0})
            part["cosine"] = along / np.where(lengths > 0, lengths, 1)
            if index is not None and result.logits is not None:
                factors = gradient_factors(result.logits.astype(np.float64), index, gradient, model.info.head)
                part["sensitivity"] = result.gradients[0][self.layer].reshape(activations.shape) @ self.vector * factors
            parts.append(part)
        names = [printable(photo.name) if isinstance(photo.name, str) else photo.name for photo in found]
        return pd.concat(parts).set_axis(pd.Index(names, name="photo"))

    def _check(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise StudyError("Give the model with its scaling, as in robust_tcav.Model(model, pixels=(0, 1)).")
        if model.renewed().info.weights_sha256 != self.weights_sha256:
            raise StudyError("This CAV belongs to a model with other weights. Fit it again for this model.")
        if model.info.shape_of(self.layer) != self.shape:
            raise StudyError(f"This CAV needs a layer '{self.layer}' of shape {self.shape}, which this model lacks.")
        if not np.allclose(model.info.scaled_colours, np.nan_to_num(self.scaled_colours), atol=1e-4):
            raise StudyError(f"This CAV was fitted with {self.preprocessing}, not {model.info.preprocessing}.")


def load_cav(path: str | os.PathLike[str]) -> Cav:
    """Read what `Cav.save` wrote."""
    try:
        with open_hdf5(Path(path).expanduser()) as file:
            keys = file.attrs
            cav = Cav(
                **{name: keys[name] for name in TEXTS},
                shape=tuple(keys["shape"].tolist()),
                vector=file["vector"][:],
                bias=float(keys["bias"]),
                scaled_colours=keys["scaled_colours"],
            )
            if keys.get("checksum") not in (None, cav._checksum()):  # noqa: SLF001  # earlier releases wrote none
                raise ValueError("its checksum is wrong")
    except FileNotFoundError:
        raise
    except (OSError, KeyError, ValueError) as error:
        raise StudyError(f"{path} is not a file that Cav.save wrote, or it is damaged.") from error
    return cav
