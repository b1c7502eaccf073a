"""What runs inside a project, on that project's own Python and pytest."""

import pytest

from tests.projects import PYTEST, request
from tests.pythons import VERSIONS, python
from tests.repositories import commit
from worker.contract.project import Project
from worker.repair import repair
from worker.workspace import open_workspace

AGES = """def is_adult(age):
    return age > 18


def greeting():
    return "hello"
"""
CASES = """import unittest

from ages import greeting, is_adult


class Ages(unittest.TestCase):
    def test_equal(self):
        self.assertEqual(is_adult(18), True)

    def test_true(self):
        self.assertTrue(is_adult(18))

    def test_raises(self):
        with self.assertRaises(ValueError):
            assert is_adult(18) or not is_adult(3)
            int("x" if is_adult(18) else "1")

    def test_subtests(self):
        with self.subTest("before"):
            self.assertEqual(greeting(), "hello")
        for age in (40, 18, 70):
            with self.subTest(age=age):
                self.assertEqual(is_adult(age), True)

    def test_child(self):
        self.assertFalse(is_adult(17))
"""
FIXTURE = """import pytest

from ages import greeting, is_adult


def test_fixture(subtests):
    with subtests.test("before"):
        assert greeting() == "hello"
    with subtests.test("elsewhere"):
        pytest.skip("not here")
    for age in (40, 18, 70):
        with subtests.test(age=age):
            assert is_adult(age) == True


def test_endless(subtests):
    with subtests.test("before"):
        pass
    while not is_adult(18):
        pass


def test_group():
    try:
        assert is_adult(18) == True
    except AssertionError as error:
        failure = error
    else:
        return
    raise ExceptionGroup("tasks", [failure])
"""
FAILING = [f"test_ages.py::Ages::test_{name}" for name in ("equal", "raises", "subtests", "true")]


def opened(root, version, files):
    commit(root, files)
    return open_workspace(root, request(project=Project(test=(python(version), "-m", "pytest")), budget=300))


def verdicts(workspace, test, condition):
    """By a new import, by a swap, and by a swap into a test that is already set up."""
    lane, source = workspace.suite.lanes[0], workspace.copy.source("ages.py")
    edit = source.rewrite(2, f"return {condition}")
    lane.warm([test.partition("::")[0]], 60)
    runs = [lane.run({"ages.py": source.apply([edit])}, 60, tests=[test])]
    runs.append(lane.swap("ages.py", [edit], [test], [1], new=False, trace=True))
    lane.prime(test, 5)
    runs.append(lane.swap("ages.py", [edit], [test], [1], new=False))
    return [run.passed == [test] for run in runs]


@pytest.mark.parametrize("version", VERSIONS)
def test_unittests_assertions_and_subtests_under_pytest(tmp_path, version):
    with opened(tmp_path, version, {"ages.py": AGES, "test_ages.py": CASES}) as workspace:
        run = workspace.suite.lanes[0].run({}, 60, trace=True)
        assert run.complete and sorted(run.failed) == FAILING and len(run.passed) == 1
        for test in FAILING:
            assert run.results[test].kind == "AssertionError" and ("ages.py", 2) in run.results[test].lines
        for test in (FAILING[0], FAILING[2]):
            assert run.results[test].compared == ("False", "True")
            assert verdicts(workspace, test, "age >= 18") == [True] * 3
            assert verdicts(workspace, test, "age > 19") == [False] * 3


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_the_subtests_fixture_and_exception_groups(tmp_path, version):
    with opened(tmp_path, version, {"ages.py": AGES, "test_ages.py": FIXTURE}) as workspace:
        run = workspace.suite.lanes[0].run({}, 60, trace=True, hang=1)
        fixture, endless, group = run.results.values()
        assert run.complete and len(run.failed) == 3 and endless.hung
        for result in (fixture, group):
            assert (result.kind, result.compared) == ("AssertionError", ("False", "True"))
            assert ("ages.py", 2) in result.lines
        assert verdicts(workspace, fixture.test, "age >= 18") == [True] * 3
        assert verdicts(workspace, fixture.test, "age >= 18 and age != 70") == [False] * 3


def test_a_subtest_that_fails_in_one_of_xdists_workers(tmp_path):
    commit(tmp_path, {"ages.py": AGES, "test_ages.py": CASES})
    with open_workspace(tmp_path, request(project=Project(test=(*PYTEST, "-p", "xdist", "-n1")))) as workspace:
        assert sorted(workspace.suite.afresh({}, 60).failed) == FAILING


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_whole_repair(tmp_path, version, runner):
    skipping = '        with self.subTest("elsewhere"):\n            self.skipTest("not here")\n        for age'
    cases = CASES.replace("        for age", skipping) if runner == "unittest" else CASES
    commit(tmp_path, {"ages.py": AGES, "test_ages.py": cases})
    report = repair(tmp_path, request(project=Project(test=(python(version), "-m", runner))))
    assert report.fixes[0].changes[0].after.decode() in (AGES.replace("> 18", new) for new in (">= 18", "> 17"))
