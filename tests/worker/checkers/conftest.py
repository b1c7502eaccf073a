from contextlib import ExitStack
from dataclasses import replace

import pytest

from tests.projects import TOOLS_PATH
from tests.repositories import commit
from worker.contract.check import Check
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.outcome import Outcomes
from worker.contract.project import Project
from worker.contract.proposal import Deferred
from worker.contract.request import Request
from worker.workspace import open_workspace


@pytest.fixture
def opened(tmp_path):
    """Commits these files, and opens a workspace on them with our own environment's tools."""

    def open_on(files, variables=(), project=None, **fields):
        commit(tmp_path / "project", files)
        variables = {"PATH": TOOLS_PATH, **dict(variables)}
        request = Request(project or Project(test=("true",)), budget=120, variables=variables, **fields)
        return stack.enter_context(open_workspace(tmp_path / "project", request))

    with ExitStack() as stack:
        yield open_on


@pytest.fixture
def mend():
    """A proposer's last offer for a red command: the changed files' texts, and the command's status with them."""

    def propose(proposer, workspace, command):
        checkers, check = workspace.checkers, Check(("sh", "-ec", command))
        red = checkers.run(check, {})
        assert red.status, red.output
        failure = Failure(check=replace(check, kind=checkers.kind_of(check, red.output)), findings=red.findings)
        proposal, tasks = None, list(proposer(workspace, Diagnosis(failure, None, None), Outcomes()))
        for task in tasks:
            if isinstance(task, Deferred):
                tasks += task.expand()
            else:
                proposal = task
        files = proposal.patch.files if proposal else {}
        texts = {path: content and content.decode() for path, content in files.items()}
        return texts, checkers.run(check, files).status

    return propose
