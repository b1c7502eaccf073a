import subprocess

import pytest

from bot.github import evidence
from bot.github.evidence import Locator
from examples.loopback.world import actions_log
from tests.projects import NO_PLUGINS, PYTEST
from tests.repositories import write

FILES = ["tests/test_a.py", "tests/unit/test_b.py", "api/tests/test_a.py", "tests/test_é.py", "-p.py"]
FILES += ["src/test/java/shop/AgesTest.java", "web/ages.test.ts"]
JUNIT = """<?xml version="1.0"?><testsuites><testsuite name="pytest">
<testcase classname="tests.test_a.TestA" name="test_x[1.5]"><failure message="no"/></testcase>
<testcase classname="" name="tests.unit.test_b"><error message="collection failure"/></testcase>
<testcase classname="tests.test_a" name="test_fine"/>
<testcase classname="tests.test_a" name="test_s"><skipped/></testcase>
</testsuite></testsuites>"""


def nodes(failure, folder="."):
    return {Locator(FILES).node(name, folder) for name in failure.tests}


@pytest.mark.parametrize(
    ("line", "node"),
    [
        ("FAILED tests/test_a.py::test_x - assert 1 == 2", "tests/test_a.py::test_x"),
        ("FAILED tests/test_a.py::TestA::test_x[a - b::c] - Error", "tests/test_a.py::TestA::test_x"),
        ("ERROR tests/test_a.py - ImportError", "tests/test_a.py"),
        ("____ ERROR collecting tests/test_a.py ____", "tests/test_a.py"),
        ("tests/test_a.py::test_x[1] FAILED   [ 50%]", "tests/test_a.py::test_x"),
        ("[gw1] [ 50%] FAILED tests/test_a.py::test_x", "tests/test_a.py::test_x"),
        ("FAILED tests\\unit\\test_b.py::test_x", "tests/unit/test_b.py::test_x"),
        ("FAILED test_b.py::test_x", "tests/unit/test_b.py::test_x"),
        ("FAILED tests/test_é.py::test_ü", "tests/test_é.py::test_ü"),
        ("SUBFAILED(age=18) tests/test_a.py::TestA::test_x - AssertionError", "tests/test_a.py::TestA::test_x"),
        ("SUBFAILED[ FAILED test_b.py] (f='(a) b.py') tests/test_a.py::test_x[1] - no", "tests/test_a.py::test_x"),
        ("SUBFAILED(<subtest>) tests/test_a.py::test_x", "tests/test_a.py::test_x"),
        ("tests/test_a.py::test_x SUBFAILED[adults] (age=18)    [ 50%]", "tests/test_a.py::test_x"),
        ("[adults] (age=18) SUBFAIL tests/test_a.py::test_x - no", "tests/test_a.py::test_x"),
        ("FAIL: test_x (tests.test_a.TestA.test_x) [adults] (age=18)", "tests/test_a.py::TestA::test_x"),
        ("FAIL: test_x (tests.test_a.TestA.test_x)", "tests/test_a.py::TestA::test_x"),
        ("ERROR: test_x (tests.test_a.TestA)", "tests/test_a.py::TestA::test_x"),
        ("[ERROR] one(shop.AgesTest)  Time elapsed: 0.1 s  <<< FAILURE!", "src/test/java/shop/AgesTest.java::one"),
        ("[ERROR] shop.AgesTest.one -- Time elapsed: 0.1 s <<< ERROR!", "src/test/java/shop/AgesTest.java::one"),
        ("AgesTest > counts adults() FAILED", "src/test/java/shop/AgesTest.java"),
        (" FAIL  web/ages.test.ts > adults > eighteen", "web/ages.test.ts"),
        ("FAILED tests/test_gone.py::test_x", None),
    ],
)
def test_failing_tests_are_read_from_a_log(line, node):
    assert nodes(evidence.of_log("test", actions_log(line))) == {node}


@pytest.mark.parametrize("verbosity", ["-q", "-v"])
def test_pytests_own_log_of_failed_subtests(tmp_path, verbosity):
    case = "import unittest\nclass TestA(unittest.TestCase):\n    def test_x(self):\n        for n in 0, 1:\n"
    write(tmp_path, {"tests/test_a.py": case + "            with self.subTest('a ] b.py', n=n): assert n\n"})
    log = subprocess.run([*PYTEST, verbosity], cwd=tmp_path, env=NO_PLUGINS, capture_output=True).stdout
    failure = evidence.of_log("build", log)
    assert (nodes(failure), failure.may_be_tests) == ({"tests/test_a.py::TestA::test_x"}, True)


def test_a_name_is_looked_up_in_its_own_project():
    failure = evidence.of_log("test", b"FAILED tests/test_a.py::test_x\nFAILED tests/unit/test_b.py::test_x")
    assert nodes(failure, "api") == {"tests/test_a.py::test_x", None}


def test_a_file_name_never_becomes_an_option():
    assert Locator(FILES).node(("-p",), ".") is None


@pytest.mark.parametrize(
    ("log", "may_be_tests"),
    [
        ("Collecting pytest\na.py:1:1: F401 unused import\nFound 1 error.", False),
        ("=== test session starts ===\n=== 3 passed in 0.1s ===\nCoverage is too low", False),
        ("=== test session starts ===\n##[error]The operation was canceled.", True),
        ("ImportError while loading conftest '/x/conftest.py'.", True),
        ("##[group]Run python -m pytest -q\nSegmentation fault", True),
        ("--- FAIL: TestEighteen (0.00s)", True),
        ("test result: FAILED. 1 passed; 1 failed", True),
        ("[ERROR] COMPILATION ERROR :", True),
        ("# pass 3\n# fail 0\n  3:1  error  Unexpected var  no-var", False),
        ("1 failed, 2 passed in 0.12s", True),
        ("1 failed, 2 passed, 3 subtests passed in 0.12s", True),
        ("=== test session starts ===\n=== 3 passed, 2 subtests passed in 0.1s ===\nCoverage is too low", False),
    ],
)
def test_a_log_that_names_no_test_still_tells_tests_from_lint(log, may_be_tests):
    assert evidence.of_log("build", actions_log(log)).may_be_tests is may_be_tests


def test_junit_reports_are_read_and_broken_ones_passed_over(github, hosted, remote):
    pull = hosted.open_pull({"a": "b"})
    reports = {"../../broken.xml": "<testsuite", "other.xml": "<coverage/>", "deep/junit.xml": JUNIT}
    pull.fail_actions({"test": None, "lint": "Found 1 error."}, {"test-results": reports, "wheels": {"x.xml": "!"}})
    failure, lint = evidence.of_head(remote, pull.head, github.app["id"])
    assert (failure.job, lint.tests) == ("test", frozenset())
    assert nodes(failure) == {"tests/test_a.py::TestA::test_x", "tests/unit/test_b.py"}
    assert not list(evidence.named_in_archive(b"not a zip"))
    assert not github.violations


def test_a_log_over_the_limit_is_not_read(github, hosted, remote, monkeypatch):
    monkeypatch.setattr(evidence, "LARGEST_DOWNLOAD", 1000)
    pull = hosted.open_pull({"a": "b"})
    pull.fail_actions({"test": "FAILED tests/test_a.py::test_x\n" * 100})
    [failure] = evidence.of_head(remote, pull.head, github.app["id"])
    assert (failure.tests, failure.may_be_tests) == (frozenset(), True)
