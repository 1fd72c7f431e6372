import os

import pytest
from hypothesis import settings

from robust_tcav.warm.client import warm_environment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def warm_process():
    """One for all the runs, which would otherwise each import TensorFlow."""
    with warm_environment() as environment:
        os.environ.update(environment)
        yield
