"""A repair's clock, and its cancellation."""

import threading
import time

from worker.contract.request import Cancelled, Request


class Budget:
    def __init__(self, request: Request) -> None:
        self.seconds = request.budget
        self._began = request.began or time.monotonic()
        self._cancelled = request.cancelled
        self._closed = threading.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        """Seconds that remain, less what cleaning up takes."""
        return self.seconds - self.elapsed - min(1.0, self.seconds / 10)

    def share(self, fraction: float) -> float:
        """That much of the whole, or what is left if that is less."""
        return min(self.seconds * fraction, self.left)

    def check(self) -> None:
        if self._closed.is_set() or self._cancelled():
            raise Cancelled

    def close(self) -> None:
        """Stops every thread of the repair at its next `check`."""
        self._closed.set()
