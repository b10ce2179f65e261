"""Other versions of Python and of ansible-core, for the ends of the range that Railyard supports."""

import os
import shutil
from pathlib import Path

import pytest

from tests.lab.host import CACHE, locked, run


def interpreter(version):
    """From PATH or from pyenv. Without one the test is skipped, except in CI."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for path in (*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")):
        if path and not run(path, "-c", "import venv", check=False).returncode:
            return path
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"this machine has no Python {version}")


def environment(version, *requirements):
    """The programs of a cached virtual environment, brought up to date."""
    place = CACHE / f"python{version}"
    with locked(place.name):
        if not (place / "bin/pip").exists():
            run(interpreter(version), "-m", "venv", place)
        run(place / "bin/python", "-m", "pip", "install", "--upgrade", *requirements, timeout=900)
    return place / "bin"
