"""Opens the history and reads the checkout's ancestors into it, while a repair reproduces and locates."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from index.errors import SargamError
from index.parsing.syntax import text
from index.patch import Patch
from worker.contract.diagnosis import Diagnosis
from worker.workspace import Workspace
lazy from index.corpus import History

_NEWEST_COMMITS = 2000
"""`sargam ingest` reads the rest."""


class Learning:
    def __init__(self, workspace: Workspace, history: History | Callable[[], History] | None) -> None:
        self._workspace, self._source = workspace, history
        self._pool = ThreadPoolExecutor(1)
        self._stopped = threading.Event()
        self._learned: Future[History | None] | None = None
        self.precedents: tuple[Patch, ...] = ()
        """The past patches nearest to the first round's likeliest site, for the report."""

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

    def recall(self, diagnosis: Diagnosis) -> None:
        if (history := self.history()) and diagnosis.sites and not self.precedents:
            site, intent = diagnosis.sites[0], diagnosis.clues.intent
            function, language = text(site.source.syntax.function(site.line)), site.source.language.name
            self.precedents = tuple(hit.patch for hit in history.search(site.code, function, intent, language=language))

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
