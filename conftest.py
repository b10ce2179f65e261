"""Shared by tests/ and the Molecule scenarios."""

import os

import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("exhaustive") and not os.environ.get("EXHAUSTIVE"):
            item.add_marker(pytest.mark.skip(reason="too slow for CI; set EXHAUSTIVE=1"))
