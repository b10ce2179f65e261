"""The real launcher, with small programs as its ranks."""

import contextlib
import json
import os
import signal
import socket
import sys
import time

import pytest

from tests.support.programs import free_port_block, result_of, start_program


@pytest.fixture
def launch(tmp_path):
    launchers = []

    def start(code, **changes):
        order = {
            "first_rank": 4,
            "local_ranks": 2,
            "world_size": 8,
            "master_address": "127.0.0.1",
            "master_port": 1,
            "timeout": 100,
            "join_timeout": 100,
            "stall_timeout": 100,
            "script": None,
            "patterns": ["^NET"],
            "command": [sys.executable, "-c", f"import os, sys, time\nrank = int(os.environ['RANK'])\n{code}"],
            "neighbours": {"near": "127.0.0.1"},
            "probe_port": free_port_block(),
            **changes,
        }
        launchers.append(start_program(tmp_path, "_collectives.launcher", order))
        return launchers[-1]

    yield start
    for launcher in launchers:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(launcher.pid, signal.SIGKILL)


def test_each_rank_gets_its_variables_and_a_log_of_its_own(launch, tmp_path):
    names = ["RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"]
    launcher = launch(f"print('other'); print('NET', *(os.environ[name] for name in {json.dumps(names)}))")
    result = result_of(tmp_path, launcher)
    assert (launcher.returncode, result["ending"]) == (0, "finished")
    assert [rank["matches"] for rank in result["ranks"]] == [["NET 4 0 8 2 127.0.0.1 1"], ["NET 5 1 8 2 127.0.0.1 1"]]


def test_one_rank_s_death_ends_the_wait_for_the_others(launch, tmp_path):
    launcher = launch("os.kill(os.getpid(), 9) if rank == 5 else time.sleep(600)")
    result = result_of(tmp_path, launcher)
    assert (launcher.returncode, result["ending"], result["reached"]) == (1, "rank_failed", {"near": True})
    assert [rank["exit_code"] for rank in result["ranks"]] == [None, -9]


def test_a_program_that_never_ends_meets_the_deadline(launch, tmp_path):
    result = result_of(tmp_path, launch("time.sleep(600)", timeout=0.5))
    assert (result["ending"], [rank["exit_code"] for rank in result["ranks"]]) == ("deadline", [None, None])


def test_when_it_is_stopped_it_still_says_who_had_joined(launch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as master:
        master.settimeout(60)
        port = master.getsockname()[1]
        joins = f"import socket; held = socket.create_connection(('127.0.0.1', {port})) if rank == 4 else None"
        launcher = launch(f"{joins}; time.sleep(600)", master_port=port)
        with master.accept()[0]:
            time.sleep(0.1)
            launcher.terminate()
            result = result_of(tmp_path, launcher)
    assert (result["ending"], [rank["joined"] for rank in result["ranks"]]) == ("stopped", [True, False])
