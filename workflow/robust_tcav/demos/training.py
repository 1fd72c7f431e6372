"""A model's `train` key: a small network that learns a demo's pictures."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from robust_tcav.core.settings import Section, Seed


class Training(Section):
    """A network of the caption study or, with `ruler_with_class`, of the audit study."""

    ruler_with_class: Annotated[float, Field(ge=0, le=1)] | None = None
    captions: bool = True
    wrong_captions: Annotated[float, Field(ge=0, le=1)] = 0
    pictures: Annotated[int, Field(ge=30, le=100_000)] = 4000
    epochs: Annotated[int, Field(ge=1, le=1000)] = 6
    seed: Seed | None = None

    @model_validator(mode="after")
    def _check_task(self) -> Self:
        if self.sees_lesions and self.model_fields_set & {"captions", "wrong_captions"}:
            raise ValueError("lesions have no captions. Remove those keys, or ruler_with_class.")
        return self

    @property
    def sees_lesions(self) -> bool:
        return self.ruler_with_class is not None

    @property
    def class_names(self) -> list[str]:
        return ["benign", "melanoma"] if self.sees_lesions else ["zebra", "tartan", "leopard"]

    @property
    def title(self) -> str:
        return f"trained for the {'audit' if self.sees_lesions else 'caption'} study"

    @property
    def recipe(self) -> dict[str, Any]:
        """The arguments of `networks.train`, besides the seed."""
        wrong_captions = self.wrong_captions if self.captions else None
        keys = {"pictures": self.pictures, "ruler_with_class": self.ruler_with_class, "epochs": self.epochs}
        return {"wrong_captions": wrong_captions, **keys}
