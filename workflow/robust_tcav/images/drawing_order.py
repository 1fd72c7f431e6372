"""The order in which a pool's images are drawn, so that any stretch of it resembles the concept."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import cycle, takewhile

from robust_tcav.core.shuffling import shuffled
from robust_tcav.images.folders import ImageSet
from robust_tcav.images.tables.listings import BETWEEN_COLUMNS


def drawing_order(pool: ImageSet, concept: ImageSet | None, seed: int) -> list[str]:
    """With strata, it ends where one of the concept's runs out."""
    order = shuffled(pool.files, seed, "negatives")
    if pool.groups:
        order = _by_group(order, pool, round(len(concept.files) / concept.group_count) if concept else 1, seed)
    if concept and concept.strata:
        order = _in_mix(order, pool.strata, _evenly(list(concept.strata.values()), seed))
    return order


def _by_group(order: list[str], pool: ImageSet, at_once: int, seed: int) -> list[str]:
    """A patient gives as many images as one of the concept's does, and more only once all have had their turn."""
    turn = {group: place for place, group in enumerate(shuffled(set(map(pool.group_of, order)), seed, "groups"))}
    given: Counter[str] = Counter()
    places = {}
    for photo in order:
        group = pool.group_of(photo)
        places[photo] = given[group] // at_once, turn[group]
        given[group] += 1
    return sorted(order, key=places.__getitem__)


def _in_mix(order: list[str], strata: Mapping[str, str], turns: Sequence[str]) -> list[str]:
    by_stratum: dict[str, deque[str]] = defaultdict(deque)
    for photo in order:
        by_stratum[strata[photo]].append(photo)
    return [by_stratum[stratum].popleft() for stratum in takewhile(by_stratum.__getitem__, cycle(turns))]


def _evenly(strata: Sequence[str], seed: int, columns: int = 1) -> list[str]:
    """The concept's strata, with each value of the first column at even steps, and within it those of the next.

    So a set has the mix of the first columns even where most strata are too rare to have an image in each set.
    """
    if len(set(strata)) == 1:
        return list(strata)
    branches = defaultdict(list)
    by_size = defaultdict(list)
    for stratum in strata:
        branches[BETWEEN_COLUMNS.join(stratum.split(BETWEEN_COLUMNS)[:columns])].append(stratum)
    for values in shuffled(branches, seed, "strata"):
        by_size[len(branches[values])].append(_evenly(branches[values], seed, columns + 1))
    steps = [
        ((place + Fraction(2 * rank + 1, 2 * len(alike))) / size, size, stratum)  # those of one size take turns
        for size, alike in by_size.items()
        for rank, branch in enumerate(alike)
        for place, stratum in enumerate(branch)
    ]
    return [stratum for *_, stratum in sorted(steps)]
