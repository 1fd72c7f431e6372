"""The order in which a pool's photos are drawn, so that any stretch of it resembles the concept."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from fractions import Fraction

from robust_tcav.images.folders import PhotoSet
from robust_tcav.shuffling import shuffled


def drawing_order(pool: PhotoSet, concept: PhotoSet | None, seed: int) -> list[str]:
    """With strata, it ends where one of the concept's runs out."""
    order = shuffled(pool.files, seed, "negatives")
    if pool.groups:
        order = _by_group(order, pool, round(len(concept.files) / concept.group_count) if concept else 1, seed)
    return _in_mix(order, pool.strata, Counter(concept.strata.values())) if concept and concept.strata else order


def _by_group(order: list[str], pool: PhotoSet, at_once: int, seed: int) -> list[str]:
    """A patient gives as many photos as one of the concept's does, and more only once all have had their turn."""
    turn = {group: place for place, group in enumerate(shuffled(set(map(pool.group_of, order)), seed, "groups"))}
    given: Counter[str] = Counter()
    places = {}
    for photo in order:
        group = pool.group_of(photo)
        places[photo] = given[group] // at_once, turn[group]
        given[group] += 1
    return sorted(order, key=places.__getitem__)


def _in_mix(order: list[str], strata: Mapping[str, str], mix: Mapping[str, int]) -> list[str]:
    """A stratum's photos come at even steps, which are the shorter the more of the concept it holds."""
    by_stratum = defaultdict(list)
    for photo in order:
        by_stratum[strata[photo]].append(photo)
    end = min(Fraction(2 * len(by_stratum[stratum]) + 1, count) for stratum, count in mix.items())
    steps = [
        (step, photo)
        for stratum, count in mix.items()
        for place, photo in enumerate(by_stratum[stratum])
        if (step := Fraction(2 * place + 1, count)) < end
    ]
    return [photo for _, photo in sorted(steps)]
