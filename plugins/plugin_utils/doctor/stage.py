"""The doctor's part in a flow."""

from __future__ import annotations

from ..core.run import Run
from ..fabric.plan import fabric_of
from ..fabric.section import section


def preflight(run: Run) -> None:
    run.sections["fabric"] = section(fabric_of(run))
