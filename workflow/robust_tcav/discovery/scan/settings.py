from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from robust_tcav.core.messages import StudyError
from robust_tcav.core.settings import as_list, beside_study
from robust_tcav.images.word_sources import MOST_NEGATIVES
from robust_tcav.reliance.columns import COUNTS, INTERVAL
from robust_tcav.steps.base import PHOTO, ModelStep
from robust_tcav.words.settings import Words
from robust_tcav.words.vocabulary import MOST_WORDS, built_in_words, read_words

WORDS = ["model", "class", "words"]
MOST_ADDED = 100
USUAL_IMAGES = 100  # of a class, where the command or Python chooses


class ScanSettings(ModelStep):
    """The words that each class relies on, from its images alone."""

    needs_concepts: ClassVar = False
    uses_describer: ClassVar = True
    negatives_needed: ClassVar = MOST_NEGATIVES
    tables: ClassVar = {
        "scan": [
            *(*WORDS, "rank", "finding", *INTERVAL, "share", "min_reliance", *COUNTS),
            *("obstacle", "similar_words", "layer", "concept_file"),
        ],
        "scan_examples": [*WORDS, *PHOTO, "picture"],
    }

    words: Annotated[list[Words], Field(max_length=MOST_ADDED), BeforeValidator(as_list)] = Field(default_factory=list)
    vocabulary: Annotated[list[Words], Field(min_length=1, max_length=MOST_WORDS)] | None = None
    best: Annotated[int, Field(ge=1, le=100)] = 5

    @field_validator("vocabulary", mode="before")
    @classmethod
    def _read_file(cls, vocabulary: Any, info: ValidationInfo) -> Any:
        if vocabulary is None or isinstance(vocabulary, list | tuple):
            return vocabulary
        try:
            return read_words(beside_study(str(vocabulary), info))
        except StudyError as error:
            raise ValueError(str(error)) from None

    @field_validator("layers")
    @classmethod
    def _take_one_layer(cls, layers: list[str] | None) -> list[str] | None:
        if layers and layers[1:]:
            raise ValueError("a scan looks at one layer. Name one, or none for the middle one.")
        return layers

    def words_to_find(self) -> tuple[list[str], list[str]]:
        return list(dict.fromkeys(self.words)), self.vocabulary or built_in_words()
