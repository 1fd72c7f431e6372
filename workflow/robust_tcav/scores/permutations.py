"""How many permutations a study needs."""

FEWEST_PERMUTATIONS = 9_999


def permutations_for(tests: int) -> int:
    """Enough that a lone real effect can survive the correction, with room to spare.

    The least two-sided p is 2 / (permutations + 1), and it must beat 0.05 / tests. Doubling keeps the count, and
    so the cached scores, the same while a study grows a little.
    """
    count = FEWEST_PERMUTATIONS + 1
    while count < 80 * tests:
        count *= 2
    return count - 1
