import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.repositories import commit
from worker.contract.project import Project
from worker.contract.request import Request
from worker.workspace import open_workspace


@pytest.fixture
def opened(tmp_path):
    """Commits these files, and opens a workspace on them with our own environment's tools."""

    def open_on(files, variables=(), project=None, **fields):
        commit(tmp_path / "project", files)
        variables = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", **dict(variables)}
        request = Request(project or Project(test=("true",)), budget=120, variables=variables, **fields)
        return stack.enter_context(open_workspace(tmp_path / "project", request))

    with ExitStack() as stack:
        yield open_on
