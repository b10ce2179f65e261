"""Lines between the runners of nodes that test together, so that they keep step without the controller."""

from __future__ import annotations

import contextlib
import hmac
import json
import select
import socket
import threading
import time
from collections.abc import Mapping
from typing import Any

from .._core import sockets

RETRY_SECONDS = 0.2
DIAL_SECONDS = 3
HELLO_SECONDS = 10
BEATS_PER_SILENCE = 6
MAX_LINE = 1024 * 1024

Place = tuple[str, int]


class PeerLost(Exception):
    """Its message completes a sentence that begins with the peer's name."""


class Line:
    """JSON messages. Empty lines are heartbeats, so a peer that is only busy elsewhere is waited for."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._stream = connection.makefile("rb")
        self._writing = threading.Lock()

    def send(self, message: Mapping[str, Any] | None) -> None:
        """A failure shows at the next `receive`."""
        with self._writing, contextlib.suppress(OSError):
            self.connection.sendall((b"" if message is None else json.dumps(message).encode()) + b"\n")

    def receive(self) -> dict[str, Any]:
        try:
            while (text := self._stream.readline(MAX_LINE)) == b"\n":
                pass
            return dict(json.loads(text))
        except socket.timeout:
            raise PeerLost(f"was silent for {self.connection.gettimeout():g} s") from None
        except (OSError, ValueError, TypeError):
            raise PeerLost("broke off the test") from None

    def close(self) -> None:
        self._stream.close()
        self.connection.close()


class Peers:
    def __init__(self, me: str, token: str, silence_seconds: float) -> None:
        self.me = me
        self.token = token
        self.silence_seconds = silence_seconds
        self.lines: dict[str, Line] = {}
        self.lost: dict[str, str] = {}
        threading.Thread(target=self._beat, daemon=True).start()

    def join(self, here: Place, others: Mapping[str, Place], seconds: float) -> None:
        """Connect to all `others`. Of two nodes, the one whose name sorts first dials."""
        deadline = time.monotonic() + seconds
        errors: dict[str, str] = {}
        with sockets.listen(*here) as listener:
            while (missing := sorted(others.keys() - self.lines.keys())) and time.monotonic() < deadline:
                for name in filter(self.me.__lt__, missing):
                    errors[name] = self._dial(name, others[name])
                while others.keys() - self.lines.keys() and select.select([listener], [], [], RETRY_SECONDS)[0]:
                    self._greet(Line(listener.accept()[0]), missing)
                    if time.monotonic() > deadline:
                        break
        for name in others.keys() - self.lines.keys():
            why = errors.get(name) or f"no call from it reached {here[0]} port {here[1]}"
            self.lost[name] = f"did not join within {seconds:g} s: {why}"

    def _dial(self, name: str, place: Place) -> str:
        try:
            line = Line(socket.create_connection(place, DIAL_SECONDS))
        except OSError as error:
            return f"{place[0]} port {place[1]}: {error.strerror or error}"
        line.send({"node": self.me, "token": self.token})
        self._keep(name, line)
        return ""

    def _greet(self, line: Line, expected: list[str]) -> None:
        line.connection.settimeout(HELLO_SECONDS)
        with contextlib.suppress(PeerLost):
            hello = line.receive()
            known = hmac.compare_digest(str(hello.get("token")).encode(), self.token.encode())
            if known and hello.get("node") in expected:
                self._keep(hello["node"], line)
                return
        line.close()

    def _keep(self, name: str, line: Line) -> None:
        line.connection.settimeout(self.silence_seconds)
        line.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.lines[name] = line

    def _beat(self) -> None:
        while True:
            time.sleep(self.silence_seconds / BEATS_PER_SILENCE)
            for line in list(self.lines.values()):
                line.send(None)
