"""Opens the history and reads the checkout's ancestors into it, while a repair reproduces and locates."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from index.errors import SargamError
from worker.workspace import Workspace

if TYPE_CHECKING:
    from index.corpus import History

_NEWEST_COMMITS = 2000
"""`sargam ingest` reads the rest."""


class Learning:
    def __init__(self, workspace: Workspace, history: History | Callable[[], History] | None) -> None:
        self._workspace, self._source = workspace, history
        self._pool = ThreadPoolExecutor(1)
        self._stopped = threading.Event()
        self._learned: Future[History | None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._pool.shutdown()

    def start(self) -> None:
        self._learned = self._learned or self._pool.submit(self._learn)

    def history(self) -> History | None:
        """Waits for it."""
        self.start()
        return self._learned.result() if self._learned else None

    def _learn(self) -> History | None:
        workspace = self._workspace
        history = self._source() if callable(self._source) else self._source
        until = time.monotonic() + workspace.budget.seconds / 20
        try:
            if history and workspace.request.learn:
                history.learn(
                    workspace.copy.snapshot.checkout,
                    newest=_NEWEST_COMMITS,
                    stop=lambda: self._stopped.is_set() or time.monotonic() > until,
                )
        except SargamError as error:
            workspace.notes.append(f"History was not read: {error}")
        if history:
            history.prepare()
        return history
