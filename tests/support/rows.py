def some(items):
    """For a loop of assertions, which would pass on nothing."""
    found = list(items)
    assert found, "there is nothing to check"
    return found
