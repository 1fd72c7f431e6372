"""An argument that stands for several classes: a mapping, a folder of folders, or one data set with labels."""

import os
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robust_tcav.api.data_sets import Label, label_names_of, name_of
from robust_tcav.api.images import ImagesArgument, gather_labelled
from robust_tcav.api.setting_up import ModelArgument
from robust_tcav.core.messages import StudyError, counted
from robust_tcav.images.class_folders import class_folders
from robust_tcav.images.image import InputImage

Classes = Mapping[Any, ImagesArgument] | ImagesArgument


def by_class(given: Classes, place: str, model: ModelArgument) -> Mapping[Any, ImagesArgument]:
    if isinstance(given, Mapping):
        if not given:
            raise StudyError(f'Give {place} by name, as in {{"zebra": images}}.')
        return given
    if isinstance(given, str | os.PathLike):
        try:
            return class_folders(Path(given).expanduser())
        except ValueError as error:
            raise StudyError(f"{place}: {error}") from None
    images: dict[Label, list[InputImage]] = defaultdict(list)
    gathered = gather_labelled(given, place, model.array_shape)
    for image, labels in gathered:
        for label in labels:
            images[label].append(image)
    if not images:
        raise StudyError(
            f'Give {place} by name, as in {{"zebra": images}}, as a folder with a subfolder for each, or as a data set '
            "with labels. A label is an index, a name, or an array of 0 and 1."
        )
    if unlabelled := sum(not labels for _, labels in gathered):
        warnings.warn(f"{place}: left out {counted(unlabelled, 'image')} without a label.", stacklevel=2)
    names = _names_for(label_names_of(given), model, place)
    return {name_of(label, names): images[label] for label in sorted(images, key=lambda key: (str(type(key)), key))}


def _names_for(of_data: Sequence[str] | None, model: ModelArgument, place: str) -> Sequence[str] | None:
    """Where both name their labels, the names decide, since the two may number them differently."""
    if of_model := model.class_names():
        return of_data or (of_model if len(set(of_model)) == len(of_model) else None)
    if of_data:
        model.label_counts[place] = len(of_data)
    return None
