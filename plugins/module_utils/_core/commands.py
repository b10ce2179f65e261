"""Running a command, or a risky read, under a deadline that holds even if the child cannot be killed."""

from __future__ import annotations

import contextlib
import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .errors import NodeError

# A user's PATH usually lacks these, though the tools in them answer queries from anyone.
SYSTEM_DIRECTORIES = ("/usr/local/sbin", "/usr/sbin", "/sbin")
NOT_FOUND = 127


@dataclass(frozen=True)
class Completed:
    argv: Sequence[str]
    code: int | None  # None: abandoned at the deadline
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def problem(self) -> str:
        ending = "did not finish in time" if self.code is None else f"exited with {self.code}"
        said = (self.stderr.strip() or self.stdout.strip())[-2000:]
        return f"`{shlex.join(self.argv)}` {ending}" + (f": {said}" if said else "")

    def checked(self) -> str:
        """The output of a command that had to succeed."""
        if not self.ok:
            raise NodeError(self.problem)
        return self.stdout


def which(program: str) -> str | None:
    return shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *SYSTEM_DIRECTORIES]))


def run(
    argv: Sequence[str], timeout: float, *, stdin: str | None = None, env: Mapping[str, str] | None = None
) -> Completed:
    """Run an argument list in the C locale. A missing program is exit code 127, as in a shell."""
    try:
        child = subprocess.Popen(
            [which(argv[0]) or argv[0], *argv[1:]],
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C", **(env or {})},
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        return Completed(argv, NOT_FOUND, "", str(error))
    try:
        stdout, stderr = child.communicate(stdin, timeout=timeout)
    except subprocess.TimeoutExpired as expired:
        # A child stuck in the kernel (NFS, a GPU driver) never dies, so it is not waited for.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        said = [(text or b"").decode(errors="replace") for text in (expired.stdout, expired.stderr)]
        return Completed(argv, None, *said)
    return Completed(argv, child.returncode, stdout, stderr)


def in_child(work: Callable[[], Any], timeout: float) -> Any:
    """The JSON-able result of `work`, done in a fork. Raises TimeoutError, or NodeError if `work` raised."""
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        _answer(work, writer)
    os.close(writer)
    deadline = time.monotonic() + timeout
    chunks: list[bytes] = []
    with os.fdopen(reader, "rb", buffering=0) as pipe:
        while not chunks or not chunks[-1].endswith(b"\n"):
            if not select.select([pipe], [], [], max(0.0, deadline - time.monotonic()))[0]:
                os.kill(pid, signal.SIGKILL)
                raise TimeoutError(f"no answer within {timeout:g} s")
            chunks.append(pipe.read(1 << 16) or b'{"error": "the reading process died"}\n')
    os.waitpid(pid, 0)
    answer = json.loads(b"".join(chunks).splitlines()[-1])
    if "error" in answer:
        raise NodeError(answer["error"])
    return answer["value"]


def _answer(work: Callable[[], Any], writer: int) -> None:
    try:
        # An abandoned child that kept the module's output open would hang the SSH session.
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(null, descriptor)
        try:
            answer = json.dumps({"value": work()})
        except Exception as error:
            answer = json.dumps({"error": str(error) or type(error).__name__})
        with os.fdopen(writer, "w") as pipe:
            pipe.write(answer + "\n")
    finally:
        os._exit(0)
