"""Reports, selects, times and traces the tests of unittest, and so of Django, in the project's own Python."""

from __future__ import annotations

import atexit
import json
import os
import signal
import sys
import time
import unittest
from contextlib import suppress
from types import FrameType
from typing import Any

_JOB = json.loads(os.environ.get("SARGAM_UNITTEST", "{}"))
_ROOT, _START = os.environ.get("SARGAM_CHECKOUT", "") + "/", os.getcwd()
_lines: dict[tuple[str, int], None] = {}
_imported: list[tuple[str, int]] = []
_run, _add = unittest.TestCase.run, unittest.BaseTestSuite.addTest


class Hang(BaseException):
    pass


def _hang(number: int, frame: FrameType | None) -> None:
    raise Hang("the test did not finish")


def _trace(frame: FrameType, event: str, argument: Any) -> Any:
    path = frame.f_code.co_filename
    if event == "line":
        place = (os.path.abspath(path)[len(_ROOT) :], frame.f_lineno)
        _lines[place] = _lines.pop(place, None)
    ours = event != "call" or (os.path.abspath(path).startswith(_ROOT) and "-packages/" not in path and path[0] != "<")
    return _trace if ours else None


def _report(**fields: Any) -> None:
    with open(_JOB["results"], "a", encoding="utf-8") as file:
        file.write(json.dumps({**fields, "lines": list(_lines)}) + "\n")
    _lines.clear()


def _name(test: Any) -> str:
    """`file::Class::method`, or for a module that could not be imported, its file."""
    if type(test).__name__ == "_FailedTest":
        ending = os.sep + test._testMethodName.replace(".", os.sep) + ".py"
        found = (folder + ending for folder in sys.path if os.path.exists((folder or ".") + ending))
        return os.path.relpath(os.path.join(_START, next(found, ending[1:])), _START)
    path = getattr(sys.modules.get(type(test).__module__), "__file__", None) or "?"
    method = test.id() if type(test).__module__ == "doctest" else test._testMethodName
    return f"{os.path.relpath(path, _START)}::{type(test).__name__}::{method}"


def _add_if_selected(suite: Any, test: Any) -> None:
    name = _name(test) if isinstance(test, unittest.TestCase) and _JOB["tests"] else ""
    if "::" not in name or any(f"{name}::".startswith(f"{wanted}::") for wanted in _JOB["tests"]):
        _add(suite, test)


def _run_and_report(test: Any, result: Any = None) -> Any:
    if not hasattr(result, "errors") or _JOB.get("running"):
        return _run(test, result)
    # Tests that start another Python are not to have its tests taken for their own.
    os.environ.pop("SARGAM_UNITTEST", None)
    if _lines and not _imported:
        _imported.extend(_lines)
        _report(test="", status="passed")
    _lines.clear()
    lists = (result.errors, result.failures, result.skipped)
    counts, began = [len(each) for each in lists], time.perf_counter()
    with suppress(ValueError):
        signal.signal(signal.SIGALRM, _hang)
        signal.setitimer(signal.ITIMER_REAL, _JOB["hang"], 0.5)
    _JOB["running"] = True
    try:
        return _run(test, result)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        _JOB["running"] = False
        errors, failures, skipped = (each[counts[index] :] for index, each in enumerate(lists))
        problems, name = [text for _, text in errors + failures], _name(test)
        status = "failed" if problems else "skipped" if any(case is test for case, _ in skipped) else "passed"
        _report(test=name, status=status, seconds=time.perf_counter() - began, text="".join(problems[:1])[-8000:])
        if problems and _JOB["stop"]:
            result.stop()


if _JOB:
    unittest.TestCase.run = _run_and_report  # type: ignore[assignment]
    unittest.BaseTestSuite.addTest = _add_if_selected  # type: ignore[assignment]
    if _JOB["trace"]:
        sys.settrace(_trace)
        atexit.register(lambda: None if _imported else _report(test="", status="passed"))

# This module hides any of the same name that the environment has.
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)] + [os.path.dirname(__file__)]
for _folder in sys.path[:-1]:
    if os.path.isfile(_other := os.path.join(_folder, "sitecustomize.py")):
        import runpy

        runpy.run_path(_other)
        break
