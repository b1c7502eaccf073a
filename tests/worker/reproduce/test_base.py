"""A failure is blamed on the base only if the true base has it."""

import pytest

from tests.projects import AGES, FIXED, request
from tests.repositories import commit
from worker.reproduce import reproduce
from worker.workspace import open_workspace

GREEN = {**AGES, "ages.py": FIXED}
SABOTAGE = "import ages\nages.is_adult = lambda age: age > 18\n"
LOADER = "import glob, runpy\nfor name in glob.glob('plugins/*.py'):\n    runpy.run_path(name)\n"


def reproduced(root, base, head, **fields):
    start = commit(root, base)
    commit(root, head)
    with open_workspace(root, request(base=start, repair_inherited=False, **fields)) as workspace:
        [failure] = reproduce(workspace)
    return failure


@pytest.mark.parametrize(
    ("base", "head"),
    [
        pytest.param({}, {"conftest.py": SABOTAGE}, id="a conftest"),
        pytest.param({"conftest.py": LOADER}, {"plugins/strict.py": SABOTAGE}, id="a file that is discovered"),
        pytest.param({}, {"strict.py": SABOTAGE, "pytest.ini": "[pytest]\naddopts = -p strict\n"}, id="a plugin"),
    ],
)
def test_a_file_that_the_branch_adds_is_no_part_of_the_base(tmp_path, base, head):
    failure = reproduced(tmp_path, GREEN | base, head)
    assert (failure.names, failure.on_base) == (("test_ages.py::test_eighteen",), ())


@pytest.mark.parametrize("slow", ["conftest.py", "ages.py", "test_ages.py"])
def test_a_base_that_is_slow_to_start_is_not_called_red(tmp_path, slow):
    files = {**GREEN, "conftest.py": ""}
    files[slow] = f"import time\ntime.sleep(600)\n{files[slow]}"
    assert reproduced(tmp_path, files, {"README.md": "Ages\n"}, budget=12).on_base == ()
