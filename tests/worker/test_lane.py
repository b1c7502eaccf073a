import pytest

from index.parsing.source import Edit
from tests.projects import request
from tests.repositories import commit
from worker.contract.candidate import Candidate
from worker.contract.outcome import Outcomes
from worker.contract.report import Origin
from worker.contract.site import Site
from worker.diagnose import diagnose
from worker.reproduce import reproduce
from worker.validate.funnel import Funnel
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
        workspace.suite.lanes[0].warm(["test_box.py"], 60)
        yield workspace


def swap(workspace, edit):
    return workspace.suite.lanes[0].swap("box.py", [edit], [TEST], [0.3], new=False)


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
    source = workspace.copy.source("box.py")
    edit = source.rewrite(line, code)
    imported = workspace.suite.lanes[0].run({"box.py": source.apply([edit])}, 60, tests=[TEST])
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


STORE = "def save(rows, value):\n    return value\n\n\ndef start():\n    return 0\n"
STORE_TESTS = """import pathlib, socket, sqlite3, pytest, store

OPEN = sqlite3.connect("open.db", isolation_level=None)
OPEN.execute("create table if not exists seen (n)")


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "log").write_text("")
    return [store.start()]


@pytest.fixture
def pair():
    ours, theirs = socket.socketpair()
    return ours, theirs


def test_files(rows, tmp_path):
    rows.append(1)
    pathlib.Path("new/folder").mkdir(parents=True)
    pathlib.Path("data.txt").rename("new/data.txt")
    with open(tmp_path / "log", "a") as log:
        log.write("x")
    OPEN.execute("insert into seen values (1)")
    assert OPEN.execute("select count(*) from seen").fetchone() == (1,)
    assert ((tmp_path / "log").read_text(), len(rows), store.save(rows, 1) + rows[0]) == ("x", 2, 2)


def test_socket(pair):
    pair[0].send(b"x")
    assert store.save([], 1) == 2 and pair[1].recv(9) == b"x"
"""


@pytest.mark.parametrize("test", ["test_files", "test_socket"])
def test_nothing_that_one_candidate_did_reaches_the_next(tmp_path, test):
    commit(tmp_path, {"store.py": STORE, "test_store.py": STORE_TESTS, "data.txt": "kept"})
    test = f"test_store.py::{test}"
    with open_workspace(tmp_path, request(budget=300)) as workspace:
        lane, source = workspace.suite.lanes[0], workspace.copy.source("store.py")
        assert lane.run({}, 60, tests=[test]).failed == [test]
        lane.warm(["test_store.py"], 60)
        lane.prime(test, 20)
        edits = [source.rewrite(2, f"return value + {step}") for step in (2, 1, 3, 1)]
        swapped = [bool(lane.swap("store.py", [edit], [test], [1], new=False).passed) for edit in edits]
        imported = [bool(lane.run({"store.py": source.apply([edit])}, 60, tests=[test]).passed) for edit in edits]
        assert swapped == imported == [False, True, False, True]
        in_set_up = lane.swap("store.py", [source.rewrite(6, "return 1")], [test], [1], new=False)
        assert bool(in_set_up.passed) == test.endswith("files")


def test_a_fix_is_not_taken_for_a_hang_because_the_test_used_to_crash_at_once(tmp_path):
    code = "def total(count):\n    return sum(n * n for n in range(cuont))\n"
    commit(tmp_path, {"m.py": code, "test_m.py": "from m import total\ndef test(): assert total(2_000_000)\n"})
    with open_workspace(tmp_path, request(budget=300)) as workspace:
        site = Site(source := workspace.copy.source("m.py"), 2, 1, (), True)
        fix = Candidate(site, (source.rewrite(2, site.code.replace("cuont", "count")),), 1, Origin("search", ""))
        assert (
            Funnel(workspace, diagnose(workspace, reproduce(workspace)[0]), Outcomes()).screen(
                workspace.suite.lanes[0], fix, patient=False
            )
            == "passed"
        )
