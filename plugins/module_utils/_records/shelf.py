"""The run records that a head keeps for a controller that keeps none."""

from __future__ import annotations

import re
import shutil
import tempfile
import zipfile
from pathlib import Path

from .._core.deployment import Deployment
from .._core.errors import NodeError
from .._core.files import make_directories

RUN_ID = re.compile(r"\d{8}-\d{6}-[a-z]+-[0-9a-f]{4}")
STATUS_RECORDS = 200  # a schedule makes them without end


def records_of(deployment: Deployment) -> Path:
    return deployment.state_dir / "records" / deployment.name


def place_of(deployment: Deployment, run_id: str) -> Path:
    if not RUN_ID.fullmatch(run_id):
        raise NodeError(f"{run_id!r} is not the id of a run.")
    return records_of(deployment) / run_id


def keep(place: Path, archive: Path) -> None:
    """Unpack a record so that it appears whole or not at all."""
    make_directories(place.parent)
    with tempfile.TemporaryDirectory(dir=place.parent, prefix=".partial-") as partial:
        try:
            with zipfile.ZipFile(archive) as packed:
                packed.extract("run.json", Path(partial, "record"))
                packed.extractall(Path(partial, "record"))
        except (zipfile.BadZipFile, KeyError) as error:
            raise NodeError(f"{archive} is not a zip file of a run's directory: {error}.") from error
        Path(partial, "record").rename(place)
    for old in sorted(place.parent.glob("[0-9]*-status-*"))[:-STATUS_RECORDS]:
        shutil.rmtree(old, ignore_errors=True)
