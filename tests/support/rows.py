def some(items):
    """For a loop of assertions, which would pass on nothing."""
    assert (found := list(items)), "there is nothing to check"
    return found
