"""Collects once, then forks for each candidate, swaps its code in and runs tests until one fails."""

from __future__ import annotations

import gc
import os
import signal
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from .channel import Channel
from .children import Child
from .recorder import Tracer, name_of
from .swap import NeedsImport, Swapper

_exit = os._exit


class WarmServer:
    def __init__(self, channel: Channel, root: str) -> None:
        self._channel, self._root = channel, root
        self._tracer = Tracer(root)
        self._seen: set[int] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        # Printing, and explaining a failed assertion, cost more than most tests do.
        plugins = session.config.pluginmanager
        for name in ("assertion", "lfplugin", "nfplugin", "stepwiseplugin", "faulthandler"):
            if plugins.has_plugin(name):
                plugins.unregister(name=name)
        items = {name_of(item.config, item.nodeid): item for item in session.items}
        swapper = Swapper(self._root)
        gc.freeze()
        self._channel.send("ready")
        for job in self._channel:
            self._channel.send("end", verdict=self._try(job, swapper, items))
        _exit(0)

    def _try(self, job: dict[str, Any], swapper: Swapper, items: dict[str, Any]) -> str:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", SyntaxWarning)
                swaps, fingerprint = swapper.module(job["path"]).swaps(job["edits"])
            tests = [items[test] for test in job["tests"]]
        except (NeedsImport, KeyError):
            return "needs_import"
        except (SyntaxError, ValueError):
            return "invalid"
        if not fingerprint or (job["new"] and hash(fingerprint) in self._seen):
            return "invalid"
        self._seen.add(hash(fingerprint))
        child = Child()
        if child.pid == 0:
            try:
                for function, code in swaps:
                    function.__code__ = code
                self._run(tests, job["limits"], job["trace"])
            finally:
                _exit(1)
        return "hung" if child.wait(1 + 3 * sum(job["limits"])) is None else "ran"

    def _run(self, tests: list[Any], limits: list[float], trace: bool) -> None:
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for index, test in enumerate(tests):
            # Processor time, so that a busy machine does not make a good candidate look endless.
            signal.setitimer(signal.ITIMER_PROF, limits[index])
            following = tests[index + 1] if index + 1 < len(tests) else None
            if trace:
                self._tracer.start()
            test.config.hook.pytest_runtest_protocol(item=test, nextitem=following)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        if call.excinfo:
            _exit(1)
        report = (yield).get_result()
        if not report.passed:
            _exit(1)
        if call.when == "teardown":
            self._channel.send(
                "result", test=name_of(item.config, item.nodeid), status="passed", lines=self._tracer.stop()
            )
