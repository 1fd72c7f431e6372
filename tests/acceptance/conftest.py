import subprocess
import sys
import sysconfig
import venv

import pytest

from projects import REPOSITORY


@pytest.fixture(scope="session")
def shared():
    """The real photos and reference answers. Without them these checks fail; they never skip."""
    folder = REPOSITORY.parent / "shared"
    assert (folder / "photos").is_dir(), f"the real-photo checks need {folder}"
    return folder


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """With a wheel of the checkout. It borrows this one's libraries, but not its editable install."""
    venv.create(folder := tmp_path_factory.mktemp("env"))
    pip, python = [sys.executable, "-m", "pip", "--quiet"], folder / "bin" / "python"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY], check=True)
    subprocess.run([*pip, "--python", python, "install", "--no-deps", *folder.glob("*.whl")], check=True)
    (next(folder.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder
