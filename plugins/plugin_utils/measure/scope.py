"""Which tests a run makes, and in which form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from ..containers import gpus
from ..core import settings
from ..core.run import Run
from ..fabric.plan import fabric_of

Form = Literal["full", "short"]
MAX_SECONDS = 24 * 3600


def tests(run: Run, form: Form) -> list[str]:
    """Those that were asked for and have something to measure."""
    several = len(run.nodes) > 1
    if form == "short" and not (several and run.sections.get("serving", {}).get("layout") == "distributed"):
        return []
    possible = {"rdma": fabric_of(run).rdma, "collectives": several or len(gpus.selected(run.head)) > 1}
    return [test for test, can in possible.items() if can and test in run.settings["fabric_tests"]]


def is_due(run: Run, test: str) -> bool:
    """Between the survey and the clean-up of one form."""
    return test in run.notes.get("measuring", {}).get("tests", ())


def form_of(run: Run) -> Form:
    form: Form = run.notes["measuring"]["form"]
    return form


def out_of_range(run: Run, **limits: tuple[float, float]) -> Iterator[str]:
    """A sentence for each of these settings that a host has outside its limits."""
    for node in run.nodes.values():
        yield from settings.out_of_range(node.settings, limits)
