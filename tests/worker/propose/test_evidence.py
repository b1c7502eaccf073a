import pytest

from tests.projects import request
from tests.repositories import commit
from worker.contract.failure import Failure
from worker.contract.results import Result, Run
from worker.contract.site import Site
from worker.diagnose.clues import read_clues
from worker.propose.search import propose
from worker.workspace import open_workspace

CASES = {
    "an argument that the error names": (
        "def area(width, height):\n    pass\n\n\ndef tile(width, height):\n    return area(height)\n",
        6,
        "TypeError: area() missing 1 required positional argument: 'width'",
        "    return area(width, height)",
    ),
    "a keyword that was renamed": (
        "def area(width, height):\n    pass\n\n\ndef tile(n):\n    return area(n, hight=n)\n",
        6,
        "TypeError: area() got an unexpected keyword argument 'hight'",
        "    return area(n, height=n)",
    ),
    "a method without self": (
        "class A:\n    def size():\n        return self.n\n",
        2,
        "TypeError: A.size() takes 0 positional arguments but 1 was given",
        "    def size(self):",
    ),
    "a misspelt definition": (
        "def f():\n    totla = 1\n    return total\n",
        2,
        "NameError: name 'total' is not defined",
        "    total = 1",
    ),
    "a module called in place of its function": (
        "import copy\n\n\ndef f(rows):\n    return copy(rows)\n",
        5,
        "TypeError: 'module' object is not callable",
        "    return copy.copy(rows)",
    ),
    "an iterator that runs out": (
        "def f(rows):\n    while True:\n        yield next(rows)\n",
        3,
        "RuntimeError: generator raised StopIteration",
        "        try:\n            yield next(rows)\n        except StopIteration:\n            break",
    ),
}


@pytest.mark.parametrize(("code", "line", "error", "mended"), CASES.values(), ids=CASES)
def test_the_edit_that_the_error_spells_out_comes_first(tmp_path, code, line, error, mended):
    commit(tmp_path, {"m.py": code})
    target = Result("t.py::test", "failed", kind=error.partition(":")[0], message=error, frames=(("m.py", line),))
    failure = Failure(Run(), (target,))
    with open_workspace(tmp_path, request()) as workspace:
        site = Site(workspace.copy.source("m.py"), line, 1, (), True)
        assert propose(workspace, failure, read_clues(workspace, failure), None, site)[0].new_code == mended
