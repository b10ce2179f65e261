"""rsync on this machine, for tests that copy between local nodes."""

import os
import shutil

import pytest

from tests.lab import host


def require_rsync():
    if shutil.which("rsync"):
        return
    try:
        host.install_packages("rsync")
    except host.Unavailable:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("rsync is missing, and cannot be installed")
