"""The job that starts a node's ranks, watches them, and says how each one ended. It needs no PyTorch itself."""

from __future__ import annotations

import importlib.util
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .._core import processes
from .._core.errors import NodeError
from .._core.files import read_json, tail, write_json
from .._jobs.collect import matching_lines
from .._jobs.exchange import INPUT_FILE, RESULT_FILE
from . import network, progress

SCRIPT_FILE = "program.py"
TICK_SECONDS = 0.25
CENSUS_SECONDS = 3  # it reads all of /proc, which must not disturb the measurement
# After one rank fails, the others get a moment to show whether they had failed by themselves.
SETTLE_SECONDS = 1
LOG_LINES = 30


def report_path(job_dir: Path, rank: int) -> Path:
    return job_dir / f"rank-{rank}.json"


class Rank:
    def __init__(self, job_dir: Path, order: Mapping[str, Any], local_rank: int) -> None:
        self.job_dir = job_dir
        self.order = order
        self.number = order["first_rank"] + local_rank
        self.log = job_dir / f"rank-{self.number}.log"
        self.exit_code: int | None = None
        self.frozen = False
        self.joined = False
        self.family: set[processes.Process] = set()
        self.place: dict[str, Any] | None = None
        variables = {
            "RANK": self.number,
            "LOCAL_RANK": local_rank,
            "WORLD_SIZE": order["world_size"],
            "LOCAL_WORLD_SIZE": order["local_ranks"],
            "MASTER_ADDR": order["master_address"],
            "MASTER_PORT": order["master_port"],
        }
        env = {"PYTHONUNBUFFERED": "1", **os.environ, **{name: str(value) for name, value in variables.items()}}
        argv = _command(job_dir, order)
        try:
            with self.log.open("wb") as log:
                self.child = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        except OSError as error:
            raise NodeError(f"{argv[0]} could not be started: {error.strerror}.") from error
        self.process = processes.identify(self.child.pid)

    def take_census(self) -> None:
        self.family = processes.families([self.process] if self.process else [])
        pids = [process.pid for process in self.family]
        self.joined = self.joined or network.meets_at(pids, self.order["master_port"])

    def look(self, being_stopped: list[int]) -> None:
        code, frozen = self.child.poll(), bool(processes.stopped(self.family))
        self.place = progress.read(self.job_dir, self.number) or self.place
        # The supervisor's TERM and CONT reach the ranks too, and must not be taken for their own doing.
        if not (being_stopped and code in (None, -signal.SIGTERM)):
            self.exit_code, self.frozen = code, frozen

    def outcome(self) -> dict[str, Any]:
        return {
            "rank": self.number,
            "exit_code": self.exit_code,
            "frozen": self.frozen,
            "joined": self.joined,
            "place": self.place,
            "report": read_json(report_path(self.job_dir, self.number)),
            "matches": matching_lines(self.log, self.order["patterns"]),
            "log": tail(self.log, LOG_LINES),
        }


def _command(job_dir: Path, order: Mapping[str, Any]) -> list[str]:
    if order["script"]:
        return [sys.executable, str(job_dir / SCRIPT_FILE), *order["command"]]
    return order["command"] or [sys.executable, sys.argv[0], "_collectives.rank"]


class Launcher:
    def __init__(self, job_dir: Path, order: Mapping[str, Any]) -> None:
        self.order = order
        self.signals: list[int] = []
        signal.signal(signal.SIGTERM, lambda number, _: self.signals.append(number))
        self.ranks = [Rank(job_dir, order, local_rank) for local_rank in range(order["local_ranks"])]
        self.began = self.moved = self.probed = self.counted = time.monotonic()
        self.reached: dict[str, bool] = {}

    def run(self) -> dict[str, Any]:
        while not (ending := self._ending()):
            time.sleep(TICK_SECONDS)
        if ending == "rank_failed":
            time.sleep(SETTLE_SECONDS)
            self._look()
        if ending not in ("finished", "cut_off"):
            self._probe()
        return {"ending": ending, "ranks": [rank.outcome() for rank in self.ranks], "reached": self.reached}

    def _look(self) -> None:
        before = [rank.place for rank in self.ranks]
        for rank in self.ranks:
            rank.look(self.signals)
        if before != [rank.place for rank in self.ranks]:
            self.moved = time.monotonic()
            if (place := self.ranks[0].place) and place["doing"] != (before[0] or {}).get("doing"):
                print(place["doing"])

    def _ending(self) -> str | None:
        stopping = bool(self.signals)  # before the look, so that the last one comes after the signal
        order, now = self.order, time.monotonic()
        overdue = now - self.began > order["timeout"]
        if stopping or overdue or now - self.counted > CENSUS_SECONDS:
            self.counted = now
            for rank in self.ranks:
                rank.take_census()
        self._look()
        codes = [rank.exit_code for rank in self.ranks]
        if all(code == 0 for code in codes):
            return "finished"
        if any(codes):
            return "rank_failed"
        if stopping:
            return "stopped"
        if overdue:
            return "deadline"
        places = [rank.place for rank in self.ranks]
        if order["command"] or order["script"]:
            return None  # the user's program tells nothing of its progress
        if any(place and place["step"] > progress.JOINING_STEPS for place in places):
            return "stalled" if now - self.moved > order["stall_timeout"] else None
        # Other nodes may start much later, but one that cannot be reached is not worth the whole wait.
        if now - self.probed > order["stall_timeout"] and not self._probe():
            return "cut_off"
        return "not_joined" if now - self.began > order["join_timeout"] else None

    def _probe(self) -> bool:
        self.reached = network.reachable(self.order["neighbours"], self.order["probe_port"])
        self.probed = time.monotonic()
        return all(self.reached.values())


def main(job_dir: Path) -> int:
    """The supervisor ends whatever ranks are left."""
    order = read_json(job_dir / INPUT_FILE)
    if not (order["command"] or order["script"] or importlib.util.find_spec("torch")):
        result: dict[str, Any] = {"ending": "no_pytorch", "python": sys.executable, "ranks": [], "reached": {}}
    else:
        result = Launcher(job_dir, order).run()
    write_json(job_dir / RESULT_FILE, result)
    return 0 if result["ending"] == "finished" else 1
