"""Reads the checkout's own history while a repair reproduces and locates."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from index.corpus import History
from index.errors import SargamError
from worker.workspace import Workspace


@contextmanager
def learning(workspace: Workspace, history: History | None) -> Iterator[Callable[[], None]]:
    """Reads the ancestors of HEAD while the body runs and, unless told to stop, for a share of the budget."""
    stopped = threading.Event()
    until = time.monotonic() + workspace.request.budget / 15

    def learn() -> None:
        try:
            if history and workspace.request.learn:
                history.learn(workspace.snapshot.checkout, stop=lambda: stopped.is_set() or time.monotonic() > until)
        except SargamError as error:
            workspace.notes.append(f"History was not read: {error}")

    thread = threading.Thread(target=learn, daemon=True)
    thread.start()
    try:
        yield stopped.set
        thread.join(max(until - time.monotonic(), 0))
    finally:
        stopped.set()
        thread.join(2)
