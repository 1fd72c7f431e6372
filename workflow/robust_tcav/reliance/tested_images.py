"""Which of the study's images a class's tests are run on."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from robust_tcav.core.messages import StudyError
from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.design import FEWEST_TESTED
from robust_tcav.images.folders import ImageSet
from robust_tcav.steps.analysis import Analysis
from robust_tcav.steps.base import NOTHING_TO_COMPARE


@dataclass(frozen=True)
class TestedImages:
    """`name` is always that of the class."""

    analysis: Analysis
    most_photos: int  # of a set

    def other_classes(self, name: str) -> dict[str, str]:
        """Some images of the classes that have another label, each with its group."""
        return self.not_of(name, self._rivals(name))

    def others(self, name: str, concept: str) -> dict[str, str]:
        """The images that a class is told from. In a study of one class, they are negatives."""
        negatives = self.analysis.selection.background(concept)
        others = self.other_classes(name) or self.not_of(name, negatives)
        if not others and any(photos.class_of for photos in negatives):  # the classes all have one label
            raise StudyError(f"classes.{name}: {NOTHING_TO_COMPARE} negatives: photos/random")
        return others

    def not_of(self, name: str, sets: list[ImageSet]) -> dict[str, str]:
        labels = self.analysis.model.labels
        classes = self.analysis.selection.classes
        of_label = {photo for key, photos in classes.items() if labels[key] == labels[name] for photo in photos.files}
        groups = {photo: photos.group_of(photo) for photos in sets for photo in photos.files if photo not in of_label}
        return {photo: groups[photo] for photo in self.some(groups)}

    def with_regions(self, name: str, concept: str) -> list[str]:
        """Of the class's images. Those in which a component was found do not count."""
        selection = self.analysis.selection
        if concept not in selection.regions:
            return []
        photos = self.testable(name, concept)
        return [photo for photo in photos if photo in selection.regions[concept].by_photo]

    def testable(self, name: str, concept: str) -> list[str]:
        selection = self.analysis.selection
        if selection.concepts[concept].is_component:
            return selection.scored(name, selection.control_of[concept])
        return list(selection.classes[name].files)

    def must_be_sought(self, name: str, concept: str) -> bool:
        """Whether its regions leave open which of the class's images show it. Masks for the classes do not."""
        selection = self.analysis.selection
        if concept not in selection.regions or len(self.with_regions(name, concept)) >= FEWEST_TESTED:
            return False
        return not selection.concepts[concept].class_of

    def some(self, photos: Iterable[str]) -> list[str]:
        return shuffled(photos, self.analysis.seed, "reliance")[: self.most_photos]

    def for_regions(self, name: str, concept: str) -> tuple[list[str], list[str]]:
        """The class's images and the others. Each has some with a region and some without, so no rare cue is missed."""
        selection = self.analysis.selection
        marked = selection.regions[concept].by_photo.keys()
        held_out = marked - selection.concepts[concept].found_in

        def some_of(photos: Collection[str]) -> list[str]:
            return [*self.some(held_out & set(photos)), *self.some(set(photos) - marked)]

        rivals = {photo for photos in self._rivals(name) for photo in photos.files} - selection.classes[
            name
        ].files.keys()
        return some_of(self.testable(name, concept)), some_of(rivals or self.others(name, concept))

    def _rivals(self, name: str) -> list[ImageSet]:
        labels = self.analysis.model.labels
        return [photos for key, photos in self.analysis.selection.classes.items() if labels[key] != labels[name]]
