"""Collects once, then forks for each candidate, swaps its code in and runs tests until one fails."""

from __future__ import annotations

import gc
import json
import os
import signal
import tempfile
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from types import CodeType
from typing import Any, NoReturn

import pytest

from .channel import Channel
from .children import Child
from .journal import Journal
from .priming import Loaded, SetUp
from .recorder import name_of
from .sampling import Sampler
from .subtests import Subtests
from .swap import Invalid, Swapper
from .tracer import Tracer

_exit = os._exit
_DECLINED = 97
"""A child's exit status after an error of ours, which says nothing of the candidate."""


class WarmServer:
    """Most candidates fail one and the same test, so a second server waits inside that one, just after its set-up."""

    def __init__(self, folder: str, root: str) -> None:
        self._folder, self._root = folder, root
        self._channel = Channel(folder)
        self._tracer = Tracer(root)
        self._subtests = Subtests()
        self._seen: set[int] = set()
        self._set_up: SetUp | None = None
        self._in_set_up: set[CodeType] = set()
        self._before_leaving: Callable[[], object] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        # Printing, and explaining a failed assertion, cost more than most tests do.
        plugins = session.config.pluginmanager
        for name in ("assertion", "lfplugin", "nfplugin", "stepwiseplugin", "faulthandler"):
            if plugins.has_plugin(name):
                plugins.unregister(name=name)
        plugins.register(self._subtests)
        self._items = {name_of(item.config, item.nodeid): item for item in session.items}
        self._swapper = Swapper(self._root)
        self._serve(self._run)

    def _serve(self, run: Callable[[dict[str, Any]], None]) -> NoReturn:
        self._journal = Journal(self._root)
        gc.freeze()
        self._channel.send("ready")
        for job in self._channel:
            if "prime" in job:
                self._prime(job["prime"], job["seconds"])
            else:
                self._channel.send("end", verdict=self._try(job, run))
                self._journal.roll_back()
        _exit(0)

    def _try(self, job: dict[str, Any], run: Callable[[dict[str, Any]], None]) -> str:
        try:
            swaps, fingerprint = self._swapper.module(job["path"]).swaps(job["edits"])
        except Invalid:
            return "invalid"
        except Exception:
            # The edit needs an import, or we have misread the file.
            return "declined"
        if any(function.__code__ in self._in_set_up for function, _ in swaps) or {*job["tests"]} - self._items.keys():
            return "declined"
        if not fingerprint or (job["new"] and hash(fingerprint) in self._seen):
            return "invalid"
        child = Child()
        if child.pid == 0:
            try:
                self._journal.watch()
                original = swaps[0][0].__code__
                for function, code in swaps:
                    function.__code__ = code
                sampler = Sampler(swaps[0][0], original)
                self._tracer.on_call = sampler.hear
                run(job)
                if job["trace"]:
                    with suppress(Exception):
                        self._channel.send("samples", samples=sampler.samples())
            except Exception:
                _exit(_DECLINED)
            finally:
                _exit(1)
        status = child.wait(1 + 3 * sum(job["limits"]))
        if status == _DECLINED:
            return "declined"
        self._seen.add(hash(fingerprint))
        return "hung" if status is None else "ran"

    def _run(self, job: dict[str, Any]) -> None:
        tests = [self._items[test] for test in job["tests"]]
        for test, following, limit in zip(tests, [*tests[1:], None], job["limits"]):
            _limit(limit)
            if job["trace"]:
                self._tracer.start()
            test.config.hook.pytest_runtest_protocol(item=test, nextitem=following)

    def _prime(self, test: str, seconds: float) -> None:
        """Starts the second server. It answers on a connection of its own, which it closes if it cannot serve."""
        run = partial(self._run, {"tests": [test], "limits": [seconds], "trace": False})
        self._rehearse(run, seconds)
        channel = Channel(self._folder)
        if Child().pid == 0:
            try:
                self._channel, self._set_up = channel, SetUp(self._root)
                run()
            finally:
                _exit(1)
        channel.close()

    def _rehearse(self, run: Callable[[], None], seconds: float) -> None:
        """Runs the test in a child, to load here what each child would otherwise load for itself."""
        with tempfile.TemporaryFile() as file:
            child = Child()
            if child.pid == 0:
                loaded = Loaded()
                self._before_leaving = lambda: os.write(file.fileno(), json.dumps(loaded.since()).encode())
                try:
                    self._journal.watch()
                    run()
                finally:
                    _exit(1)
            child.wait(seconds)
            self._journal.roll_back()
            file.seek(0)
            Loaded.load(json.loads(file.read() or "[]"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        if self._set_up:
            _limit(0)
            self._in_set_up = self._set_up.finish(item)
            # Set-up may have made closures, or imported more of the project.
            gc.unfreeze()
            self._swapper = Swapper(self._root)
            self._serve(partial(self._call, item))

    def _call(self, item: Any, job: dict[str, Any]) -> None:
        _limit(job["limits"][0])
        try:
            item.runtest()
        except BaseException:
            return
        # Unittest's failures are not raised but noted.
        if not getattr(item, "_excinfo", None):
            self._channel.send("result", test=job["tests"][0], status="passed")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        if self._subtests.reporting:
            if (yield).get_result().failed and not self._before_leaving:
                _exit(1)
            return
        if self._before_leaving and call.when == "call":
            self._before_leaving()
            _exit(1)
        if call.excinfo:
            _exit(1)
        report = (yield).get_result()
        if not report.passed:
            _exit(1)
        if call.when == "teardown":
            self._channel.send(
                "result", test=name_of(item.config, item.nodeid), status="passed", lines=self._tracer.stop()
            )


def _limit(seconds: float) -> None:
    """In processor time, so that a busy machine does not make a good candidate look endless."""
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
