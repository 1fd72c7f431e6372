import pytest

from projects import REPOSITORY


@pytest.fixture(scope="session")
def shared():
    """The real photos and reference answers. Without them these checks fail; they never skip."""
    folder = REPOSITORY.parent / "shared"
    assert (folder / "photos").is_dir(), f"the real-photo checks need {folder}"
    return folder
