import pytest

from tests.projects import request
from tests.repositories import commit
from worker.source import Edit
from worker.workspace import open_workspace

CODE = """from functools import lru_cache

CALLS = []


class Base:
    def size(self):
        return 1


class Box(Base):
    __extra = 1

    @lru_cache
    def size(self):
        CALLS.append(1)
        return super().size() + self.__extra + closed() + len(CALLS)


def make(amount):
    def inner():
        return amount
    return inner


closed = make(1)
"""
TEST = "test_box.py::test_size"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("box")
    commit(root, {"box.py": CODE, "test_box.py": "from box import Box\ndef test_size(): assert Box().size() == 5\n"})
    with open_workspace(root, request(budget=300)) as workspace:
        workspace.lanes[0].warm(["test_box.py"], 60)
        yield workspace


def swap(workspace, edit):
    return workspace.lanes[0].swap("box.py", [edit], [TEST], [0.3], new=False)


@pytest.mark.parametrize(
    ("line", "code", "passes"),
    [
        (17, "return super().size() + self.__extra * 2 + closed() + len(CALLS)", True),
        (17, "return super().size() + self.__extra * 3 + closed() + len(CALLS)", False),
        (22, "return amount + 1", True),
        (16, "CALLS.extend([1, 1])", True),
        (8, "return 2", True),
    ],
)
def test_swapping_code_in_gives_the_verdict_of_a_new_import_every_time(workspace, line, code, passes):
    source = workspace.source("box.py")
    edit = source.rewrite(line, code)
    imported = workspace.lanes[0].run({"box.py": source.apply([edit])}, 60, tests=[TEST])
    assert [run.passed for run in (imported, swap(workspace, edit), swap(workspace, edit))] == [[TEST] * passes] * 3


def test_an_edit_outside_a_function_body_is_not_swapped_in(workspace):
    assert swap(workspace, Edit(12, 13, ("    __extra = 2",))) is None
    assert swap(workspace, Edit(20, 21, ("def make(amount=2):",))) is None


def test_code_that_does_not_compile_or_changes_nothing_is_not_run(workspace):
    assert swap(workspace, Edit(8, 9, ("        return (",))).invalid
    assert swap(workspace, Edit(8, 9, ("        return (1)",))).invalid


def test_an_endless_candidate_is_stopped_and_the_lane_goes_on(workspace):
    assert swap(workspace, Edit(8, 9, ("        while True: pass",))).status is None
    assert swap(workspace, Edit(8, 9, ("        return 2",))).passed == [TEST]
