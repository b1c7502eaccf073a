"""Reports each test's result to the host, and stops tests that hang."""

from __future__ import annotations

import builtins
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Generator
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from types import FrameType
from typing import Any

import pytest

from .channel import Channel
from .subtests import Subtests, is_subtest
from .tracer import Tracer

_clock = time.perf_counter
_SECOND_HANG_SECONDS = 0.25
_GROUP = getattr(builtins, "BaseExceptionGroup", None)


class Hang(BaseException):
    pass


def name_of(config: Any, nodeid: str) -> str:
    """A test's id as pytest prints it: from the folder it was started in, which need not be its root."""
    path, colons, rest = nodeid.partition("::")
    return _relative(str(config.rootpath), str(config.invocation_params.dir), path) + colons + rest


@lru_cache(maxsize=None)
def _relative(root: str, start: str, path: str) -> str:
    return os.path.relpath(os.path.join(root, path), start)


def _shown(value: Any) -> str:
    try:
        return (value if isinstance(value, str) else repr(value))[:4000]
    except Exception:
        return ""


class Recorder:
    def __init__(self, channel: Channel, root: str, job: dict[str, Any]) -> None:
        self._channel, self._root, self._job = channel, root, job
        self._tracer = Tracer(root)
        self._problem: dict[str, Any] = {}
        self._compared: tuple[Any, ...] = ()
        self._seconds = 0.0
        self._hung_in: set[Any] = set()
        self._began = self._test_began = _clock()
        self._failed = self._collected = False
        self._limit: Any = None
        self._awaited: set[str] = set()
        self._subtests = Subtests()
        self._failed_within: set[str] = set()

    def pytest_configure(self, config: Any) -> None:
        self._config = config
        config.pluginmanager.register(self._subtests)

    def _name(self, nodeid: str) -> str:
        return name_of(self._config, nodeid)

    def begin(self) -> None:
        self._watch()
        if self._job.get("trace" if self._collected else "trace_imports"):
            self._tracer.start()

    def describe(self, error: BaseException) -> dict[str, Any]:
        # Pytest wraps errors from imports and from conftest files in its own.
        while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__context__:
            error = error.__context__
        walked = list(traceback.walk_tb(error.__traceback__))
        while _GROUP and isinstance(error, _GROUP):
            error = error.exceptions[0]
            walked += traceback.walk_tb(error.__traceback__)
        cause = error.__cause__ or error.__context__
        if cause:
            walked += traceback.walk_tb(cause.__traceback__)
        frames = [(self._tracer.path(frame.f_code.co_filename), line) for frame, line in walked]
        ours = [frame for frame, _ in walked if self._tracer.path(frame.f_code.co_filename)]
        values = dict(ours[-1].f_locals) if ours else {}
        with suppress(Exception):
            values.update(vars(values["self"]))
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((self._tracer.path(error.filename), error.lineno or 1))
        message = "".join(traceback.format_exception_only(type(error), error))
        if walked and walked[-1][0].f_code.co_name == "__getitem__" and walked[-1][0].f_globals is vars(os):
            message = f"missing environment variable {error}"
        with suppress(Exception):
            # Since Python 3.10 the error holds the object, whose attributes no reading of the source could list.
            near = get_close_matches(error.name, dir(error.obj), 3, 0.5)  # type: ignore[attr-defined]
            message = message.rstrip() + "".join(f" Did you mean: '{name}'?" for name in near)
        compared = self._compared if isinstance(error, AssertionError) else ()
        for frame, _ in walked:
            if "__unittest" in frame.f_globals and "first" in frame.f_locals and "second" in frame.f_locals:
                compared = compared or (frame.f_locals["first"], frame.f_locals["second"])
        return {
            "kind": type(error).__name__,
            "message": re.sub(r"\x1b\[[0-9;]*m", "", message)[:4000],
            "unset": [str(name) for name, value in values.items() if value is None][:100],
            "frames": [frame for frame in frames if frame[0] and frame[1]][-40:],
            "compared": list(map(_shown, compared)),
            "makers": self._tracer.makers(*compared) if compared else [],
        }

    def report_error(self, name: str, error: BaseException) -> None:
        lines = self._tracer.stop() if self._job.get("trace") else []
        self._channel.send("result", test=name, status="failed", collector=True, lines=lines, **self.describe(error))
        self._failed = True
        self.begin()

    def _watch(self) -> None:
        self._test_began = _clock()
        self._limit = self._job.get("hang" if self._collected else "import_hang")
        if self._limit:
            signal.signal(signal.SIGALRM, self._check)
            first = min(self._limit, _SECOND_HANG_SECONDS) if self._hung_in else self._limit
            signal.setitimer(signal.ITIMER_REAL, first, 0.5)

    def _check(self, number: int, frame: FrameType | None) -> None:
        """A test that is where an earlier one hung is not given the whole limit again."""
        stack = [entry.f_code for entry, _ in traceback.walk_stack(frame)]
        ours = [code for code in stack if self._tracer.path(code.co_filename)]
        if _clock() - self._test_began >= self._limit * 0.95 or self._hung_in.intersection(ours):
            self._hung_in.update(ours[:-1] or ours)
            raise Hang("the test did not finish")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectstart(self, collector: Any) -> None:
        self._watch()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        if self._job.get("tests") is not None:
            named = {self._name(item.nodeid): item for item in items}
            items[:] = [named[test] for test in self._job["tests"] if test in named]
        wanted = tuple(self._job.get("wanted", ()))
        if self._job.get("only_wanted"):
            items[:] = [item for item in items if self._name(item.nodeid).startswith(wanted)]
        files = tuple(name.partition("::")[0] for name in wanted)
        items.sort(key=lambda item: not self._name(item.nodeid).startswith(files))
        self._awaited = {item.nodeid for item in items if self._name(item.nodeid).startswith(wanted)}

    def pytest_collection_finish(self, session: Any) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        lines = self._tracer.stop() if self._job.get("trace") else []
        self._collected = True
        self._channel.send("collected", lines=lines)

    @pytest.hookimpl(tryfirst=True)
    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        if isinstance(node, pytest.Collector):
            self.report_error(self._name(node.nodeid), call.excinfo.value)
            if self._job.get("after_failure") == 0:
                self._stop_if_done()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._channel.send("start", test=self._name(nodeid))
        self._compared = ()
        self.begin()

    def pytest_assertrepr_compare(self, left: Any, right: Any) -> None:
        # The assertion's own message abridges both sides.
        self._compared = (left, right)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        subtest = self._subtests.reporting
        timer = signal.setitimer(signal.ITIMER_REAL, 0)
        paused = sys.gettrace() if self._job.get("trace") else None
        if paused:
            sys.settrace(None)
        report = (yield).get_result()
        if report.failed and call.excinfo and not self._problem:
            self._problem = self.describe(call.excinfo.value)
        if call.when == "setup" and report.passed:
            self._watch()
        elif subtest:
            signal.setitimer(signal.ITIMER_REAL, *timer)
        # As with a plain assertion, the trace ends at the first subtest that fails.
        if paused and ((call.when == "setup" and report.passed) or (subtest and not report.failed)):
            sys.settrace(paused)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if is_subtest(report):
            self._failed_within.update([report.nodeid] * report.failed)
            return
        # Under xdist, reports of several tests arrive interleaved, so each phase is sent on its own.
        if report.when != "call" and report.passed:
            self._seconds += report.duration
            return
        lines = self._tracer.stop() if self._job.get("trace") else []
        seconds, self._seconds = self._seconds + report.duration, 0.0
        problem, self._problem = self._problem, {}
        test = self._name(report.nodeid)
        # Pytest calls a unittest case passed even though its subtests failed.
        status = "failed" if report.nodeid in self._failed_within else report.outcome
        self._channel.send("result", test=test, status=status, seconds=seconds, lines=lines, **problem)
        self._failed |= status == "failed"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._awaited.discard(nodeid)
        if not self._awaited:
            self._stop_if_done()

    def _stop_if_done(self) -> None:
        patience = self._job.get("after_failure")
        if self._failed and patience is not None and _clock() - self._began >= patience:
            os._exit(1)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._channel.send("complete")

    def pytest_collectreport(self, report: Any) -> None:
        # Xdist's controller hears of a collection error through this hook alone.
        if report.failed:
            self._channel.send("result", test=self._name(report.nodeid), status="failed", collector=True)
