"""Which photos train a repair, which choose its settings, and which test it. No group of photos is in two of those."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

from pydantic import BaseModel

from robust_tcav.backends.outputs import NUMBERS
from robust_tcav.core.messages import StudyError, counted
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import Design
from robust_tcav.images.folders import ImageSet
from robust_tcav.steps.analysis import Analysis

FEWEST_TRAINING, FEWEST_TESTING = 10, 20  # photos of a label
HELD_OUT, MOST_HELD_OUT = 0.2, 100  # of a label's training photos, to choose on; and again, if needed, to test on
MOST_TESTED, MOST_OTHERS = 300, 300
TUNING, CHOOSING, TESTING = PARTS = "tuning", "choosing", "testing"


class LabelledImages(BaseModel):
    labels: dict[str, int]  # by name
    photos: dict[str, list[str]]
    others: list[str]  # negatives, on which the model should answer as it did; only if `train` lacks some labels
    design: Design

    @property
    def labelled(self) -> list[str]:
        return list(dict.fromkeys(chain(*self.photos.values())))


@dataclass(frozen=True)
class Split:
    parts: dict[str, LabelledImages]
    notes: list[str]
    in_training: set[str]  # the concepts' photos that are training photos, or share a group with one


def split_photos(analysis: Analysis, concepts: list[str]) -> Split:
    """The study's class photos test the repair. A label that has too few of those gives up training photos."""
    selection = analysis.selection
    model = analysis.model
    seed = analysis.seed
    if model.info.head in NUMBERS:
        raise StudyError(
            "repair: the model predicts a number or segments, and a repair trains on labels. Give it a classifier."
        )
    train, labels = _training_sets(analysis)
    concept_sets = [
        image_set
        for name in concepts
        for image_set in (selection.concepts[name], selection.twins.get(name))
        if image_set
    ]
    sets = [*selection.classes.values(), *train.values(), *concept_sets]
    design = Design(
        groups={photo: group for image_set in sets for photo, group in image_set.groups.items() if not image_set.twins}
    )

    def groups(photos: Iterable[str]) -> set[str]:
        return {design.groups.get(photo, photo) for photo in photos}

    seen = groups(
        photo for image_set in concept_sets if not image_set.addition for photo in image_set.files
    )  # they shape the projection
    trained = groups(photo for image_set in train.values() for photo in image_set.files)
    used = seen | trained
    in_training = {photo for image_set in concept_sets for photo in image_set.files if groups([photo]) & trained}
    photos: dict[str, dict[str, list[str]]] = {part: {} for part in PARTS}
    for name, image_set in selection.classes.items():
        scored = set(image_set.files).intersection(
            *(selection.scored(name, selection.control_of[key]) for key in concepts)
        )
        photos[TESTING][name] = shuffled((photo for photo in scored if not groups([photo]) & used), seed, "repair")
    part_of = dict.fromkeys(seen, TUNING)
    notes = []
    for name, training_set in train.items():
        lacks_test = (
            sum(len(images) for key, images in photos[TESTING].items() if labels[key] == labels[name]) < FEWEST_TESTING
        )
        shares = _shared_out(training_set.files, [CHOOSING, *([TESTING] if lacks_test else [])], design, part_of, seed)
        if not all(shares.values()):
            raise StudyError(
                f"repair.train.{name}: too few separate photos or groups to train on some and hold out others. Add "
                "photos that the concepts do not use."
            )
        for part, chosen in shares.items():
            photos[part][name] = [*photos[part].get(name, []), *chosen]
        if lacks_test:
            notes.append(
                f"The repair is tested on {counted(len(shares[TESTING]), 'training photo')} of “{name}” that it held "
                "out. The original may have been trained on those. Give a class of that name with other photos."
            )
    others: dict[str, list[str]] = {part: [] for part in PARTS}
    if uncovered := model.info.class_count - len({labels[name] for name in train}):
        negatives = {photo for image_set in selection.background(concepts[0]) for photo in image_set.files}
        negatives -= {
            photo for image_set in (*selection.classes.values(), *train.values()) for photo in image_set.files
        }
        if not negatives:
            raise StudyError(
                f"repair.train: it lacks {counted(uncovered, 'label')} of the model, and without negatives nothing "
                "would hold those to their old answers. Give training images for every label, or negatives."
            )
        others = _shared_out(shuffled(negatives, seed, "repair")[:MOST_OTHERS], PARTS[1:], design, {}, seed)
        notes.append(
            f"The repair has no training photos for {counted(uncovered, 'label')} of the model. It holds those to "
            "their old answers on the negatives alone, so check them before a release."
        )
    photos[TESTING] = {name: images[:MOST_TESTED] for name, images in photos[TESTING].items() if images}
    return Split({part: _labelled(photos[part], others[part], labels, design) for part in PARTS}, notes, in_training)


def _training_sets(analysis: Analysis) -> tuple[dict[str, ImageSet], dict[str, int]]:
    """Each under the study's name for its label, if it has one. And the labels of those and of the study's classes."""
    model = analysis.model
    train: dict[str, ImageSet] = {}
    labels = dict(analysis.model.labels)
    for key, photos in analysis.selection.shown["repair"].items():
        place = f"repair.train.{key}"
        label = labels[key] if key in labels else model.info.find_label(key, model.class_names, place)
        if twice := [name for name in train if labels[name] == label]:
            raise StudyError(f"{place}: it is the same label as “{twice[0]}”. Give each label once.")
        if len(photos.files) < FEWEST_TRAINING:
            raise StudyError(
                f"{place}: it has {counted(len(photos.files), 'photo')}, and a repair needs at least "
                f"{FEWEST_TRAINING} of each label. A few hundred is usual."
            )
        name = key if key in labels else next((name for name, index in labels.items() if index == label), key)
        train[name], labels[name] = photos, label
    return train, labels


def _shared_out(
    photos: Collection[str], held_out: Iterable[str], design: Design, part_of: dict[str, str], seed: int
) -> dict[str, list[str]]:
    """`part_of` has the groups that were given out before, and gains the new ones."""
    members: dict[str, list[str]] = {}
    for photo in shuffled(photos, seed, "repair"):
        members.setdefault(design.groups.get(photo, photo), []).append(photo)
    shares = {part: list[str]() for part in (*held_out, TUNING)}
    quota = min(MOST_HELD_OUT, HELD_OUT * len(photos))
    for group in sorted(shuffled(members, seed, "repair"), key=lambda group: group not in part_of):
        wanting = next((part for part, images in shares.items() if len(images) < quota), TUNING)
        shares.setdefault(part_of.setdefault(group, wanting), []).extend(members[group])
    return shares


def _labelled(
    photos: Mapping[str, list[str]], others: list[str], labels: Mapping[str, int], design: Design
) -> LabelledImages:
    groups = {photo: design.groups[photo] for photo in chain(*photos.values()) if photo in design.groups}
    own_labels = {name: labels[name] for name in photos}
    return LabelledImages(labels=own_labels, photos=dict(photos), others=others, design=Design(groups=groups))
