"""Tells a subtest's report from its test's. Pytest 9, like pytest-subtests, makes both through the same hooks."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest


class Subtests:
    def __init__(self) -> None:
        self.reporting = False
        """Whether a report that is made now is a subtest's. A test's own is made once its call has ended."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        self.reporting = True
        yield
        self.reporting = False


def is_subtest(report: Any) -> bool:
    """For a report that is finished, which may come from one of xdist's workers."""
    return type(report).__name__.lower() == "subtestreport"
