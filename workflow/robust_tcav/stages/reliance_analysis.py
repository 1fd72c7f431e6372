"""The steps from one model's store to its reliance, and what each is given. A study and `score` both follow them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from robust_tcav.core.shuffling import shuffled
from robust_tcav.inputs.folders import PhotoSet
from robust_tcav.inputs.pairs import with_stamp
from robust_tcav.inputs.stamps import Stamp
from robust_tcav.scores.design import Design
from robust_tcav.stages.analysis import Analysis
from robust_tcav.stages.describe_negatives import LayerPhotos
from robust_tcav.stages.erasure import Erasure
from robust_tcav.stages.fit_detectors import ConceptPhotos, RandomPhotos
from robust_tcav.stages.paste_stamp import StampTest
from robust_tcav.stages.searching import SoughtConcept
from robust_tcav.study.reliance import RelianceSettings


@dataclass(frozen=True)
class RelianceAnalysis:
    analysis: Analysis
    most_photos: int = RelianceSettings().photos  # of a class

    @cached_property
    def background_of(self) -> dict[str, str]:
        """By concept: the first concept that has the same negatives, which names what they share."""
        selection, first = self.analysis.selection, dict[frozenset[str], str]()
        photos = {name: frozenset(_pooled(selection.background(name))) for name in selection.concepts}
        return {name: first.setdefault(own, name) for name, own in photos.items()}

    def negatives(self, concept: str) -> LayerPhotos:
        sets = self.analysis.selection.background(concept)
        return LayerPhotos(**self._keys(_pooled(sets), sets))

    def random_concepts(self, concept: str) -> RandomPhotos:
        """As large as a negative set, but at most half of the negatives, whose own mean is no direction."""
        sets = self.analysis.selection.background(concept)
        return RandomPhotos(**self._keys(photos := _pooled(sets), []), size=min(len(sets[0].files), len(photos) // 2))

    def concept(self, name: str) -> ConceptPhotos:
        photos = self.analysis.selection.concepts[name]
        twins = [photos.twins[photo] for photo in photos.files] if photos.twins else []
        return ConceptPhotos(**self._keys(list(photos.files), [photos]), twins=twins)

    def sought(self, name: str, layers: list[str]) -> SoughtConcept:
        return SoughtConcept(name=name, photos=self.concept(name), negatives=self.negatives(name), layers=layers)

    def erasure(self, name: str, concept: str, by_chance: bool = False, among: list[str] | None = None) -> Erasure:
        """With `by_chance`, of the random concepts that stand beside this one. `among` replaces the class's photos."""
        selection, model = self.analysis.selection, self.analysis.model
        component = (
            self.sought(concept, model.layers) if selection.concepts[concept].found_in and not by_chance else None
        )
        photos = among or selection.scored(name, selection.control_of[concept])
        photos = shuffled(photos, self.analysis.seed, "reliance") if component else self._some(photos)
        sets = [] if by_chance else [selection.classes[name].only(photos), selection.concepts[concept]]
        shown = [] if by_chance else list(selection.concepts[concept].files)
        return Erasure(
            **self._keys(photos, sets),
            label=model.labels[name],
            head=model.info.head,
            concept_photos=shown,
            component=component,
            most_photos=len(photos[: self.most_photos]),
        )

    def stamps(self) -> dict[str, Stamp]:
        return {name: photos.stamp for name, photos in self.analysis.selection.concepts.items() if photos.stamp}

    def stamp_test(self, concept: str) -> tuple[StampTest, list[PhotoSet]]:
        """With the stamped sets that it needs."""
        selection, labels = self.analysis.selection, self.analysis.model.labels
        background, classes = selection.background(concept), {}
        negatives = self._some(_pooled(background))
        for name in (name for name, asked in self.analysis.concepts_of.items() if concept in asked):
            own = _pooled(photos for key, photos in selection.classes.items() if labels[key] == labels[name])
            others = [
                self._some(photos.files) for key, photos in selection.classes.items() if labels[key] != labels[name]
            ]
            # A regression's one class may hold all the photos.
            classes[name] = labels[name], sorted(set(negatives).union(*others).difference(own) or negatives)
        used = {photo for _, photos in classes.values() for photo in photos}
        plain = [each.only(used & each.files.keys()) for each in (*selection.classes.values(), *background)]
        stamp = self.stamps()[concept]
        stamped = {photo: stamp.digest_on(photo) for photo in sorted(used)}
        test = StampTest(stamped=stamped, classes=classes, design=_design(plain), seed=self.analysis.seed)
        return test, [with_stamp(each, stamp) for each in plain]

    def _some(self, photos: Iterable[str]) -> list[str]:
        return shuffled(photos, self.analysis.seed, "reliance")[: self.most_photos]

    def _keys(self, photos: list[str], sets: list[PhotoSet]) -> dict[str, object]:
        model = self.analysis.model
        shapes = {layer: list(model.info.shape_of(layer)) for layer in model.layers}
        return {"shapes": shapes, "photos": photos, "design": _design(sets), "seed": self.analysis.seed}


def _pooled(sets: Iterable[PhotoSet]) -> list[str]:
    return sorted({photo for each in sets for photo in each.files})


def _design(sets: list[PhotoSet]) -> Design:
    return Design(
        groups={photo: group for each in sets for photo, group in each.groups.items()},
        strata={photo: stratum for each in sets for photo, stratum in each.strata.items()},
    )
