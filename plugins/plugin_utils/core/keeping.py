"""Keeps a copy of the record on the head, for a controller whose files vanish with the job."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ansible import constants

from . import record
from .checks import KEPT
from .run import Run
from .step import Call, Result, Step, owned

RUNNER_VARIABLE = "AWX_ISOLATED_DATA_DIR"  # ansible-runner sets it, and AWX runs every job through that


def on_head(run: Run) -> bool:
    chosen = run.settings.get("records_on_head")
    return RUNNER_VARIABLE in os.environ if chosen is None else bool(chosen)


class Keep(Step):
    cleans_up = True
    judges_failures = True

    def plan(self, run: Run) -> Mapping[str, Call]:
        if not on_head(run) or run.check_mode:
            return {}
        if run.head not in run.reachable:
            run.add(KEPT.unknown(run.head.name, measured="the run ended before it reached the head, or lost it"))
            return {}
        scratch = Path(tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP))
        directory = record.write(record.build(run), run.files, scratch)
        archive = shutil.make_archive(str(directory), "zip", directory)
        return {run.head.name: Call("run_record", owned(run, run.head, run_id=run.id), uploads={"archive": archive})}

    def judge(self, run: Run, results: Mapping[str, Result]) -> None:
        for name, result in results.items():
            if result.get("failed"):
                run.add(KEPT.failed(name, measured=result["msg"]))
            else:
                run.sections["kept"] = {"node": name, "path": result["path"]}
                run.add(KEPT.passed(name, measured=result["path"]))
