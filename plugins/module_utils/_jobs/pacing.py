"""Polling that stays cheap on a slow or crowded node."""

from __future__ import annotations

import time

# Waiting takes no more than this share of a processor.
DUTY = 0.03
LONGEST_PAUSE = 0.5


class Pacer:
    """Pauses between polls: `seconds`, or longer where a poll is dear. Use it from one thread."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.used = time.thread_time()

    def pause(self) -> None:
        spent = time.thread_time() - self.used
        time.sleep(min(max(self.seconds, spent / DUTY), LONGEST_PAUSE))
        self.used = time.thread_time()
