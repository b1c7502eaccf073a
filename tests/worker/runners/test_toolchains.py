"""Each language's real toolchain, in the sandbox."""

import sys
from pathlib import Path

import pytest

from index.errors import SargamError
from tests import toolchains
from tests.repositories import commit
from tests.toolchains import repaired, request
from worker.repair import repair
from worker.reproduce import reproduce
from worker.workspace import open_workspace

FAILING = {
    "JAVA": "src/test/java/shop/AgesTest.java::eighteen",
    "JAVASCRIPT": "ages.test.js::adults > counts eighteen (too)",
    "GO": "ages/ages_test.go::TestEighteen",
    "RUST": "src/lib.rs::tests::eighteen",
}
PYTHON = (Path(sys.prefix), Path(sys.base_prefix))
AGES = "def adults(ages):\n    return len([age for age in ages if age > 18])\n"
UNITTEST = """import unittest

from ages import adults


class Adults(unittest.TestCase):
    def test_eighteen(self):
        self.assertEqual(adults([18, 3, 40]), 2)

    def test_others(self):
        self.assertEqual(adults([17, 19, 70]), 2)
"""


def counts_eighteen(added):
    return len(added) == 1 and ("age >= 18" in added[0] or "age > 17" in added[0])


@pytest.mark.parametrize("name", FAILING)
def test_a_failing_test_is_repaired_in_a_subfolder_by_the_toolchain_that_its_files_name(tmp_path, name):
    files = {f"parts/shop/{path}": text for path, text in getattr(toolchains, name).items()}
    report, added = repaired(tmp_path, {**files, "test_other.py": "assert False\n"}, folder="parts/shop", budget=120)
    assert (report.outcome, report.failing) == ("fixed", (FAILING[name],))
    assert counts_eighteen(added)
    assert "run by 1 failing and 1 passing test" in report.sites[0].reasons
    assert (report.fixes[0].tests_run, report.fixes[0].whole_suite) == (2, True)
    assert not list(tmp_path.glob("parts/shop/target"))


def test_a_type_error_in_typescript_is_repaired_and_then_tested(tmp_path):
    code = toolchains.TYPESCRIPT["ages.ts"].replace("age > 18", "age >= 18").replace("return count", "return coumt")
    report, added = repaired(tmp_path, {**toolchains.TYPESCRIPT, "ages.ts": code})
    assert (report.failing, added) == (("npm test",), ["return count;"])
    assert report.fixes[0].tests_run == 2


def test_a_missing_import_in_go_is_added(tmp_path):
    code = toolchains.GO["ages/ages.go"].replace("age > 18", "math.Abs(float64(age)) >= 18")
    _, added = repaired(tmp_path, {**toolchains.GO, "ages/ages.go": code})
    assert added == ["", 'import "math"']


def test_a_fix_in_go_brings_the_import_that_it_needs(tmp_path):
    code = "package ages\n\nfunc Tidy(name string) string {\n\treturn name\n}\n"
    check = 'func Test{}(t *testing.T) {{\n\tif got := Tidy("{}"); got != "{}" {{\n\t\tt.Error(got)\n\t}}\n}}\n'
    tests = 'package ages\n\nimport "testing"\n' + "".join(check.format(n, f" {n} ", n) for n in ("Al", "Bo", "Cy"))
    _, added = repaired(tmp_path, {"go.mod": toolchains.GO["go.mod"], "a.go": code, "a_test.go": tests})
    assert sorted(filter(None, added)) == ['import "strings"', "return strings.TrimSpace(name)"]


def test_a_linter_is_a_test_command(tmp_path):
    code = "import os\nimport sys\n\nprint(sys.argv)\n"
    report, _ = repaired(tmp_path, {"show.py": code}, sys.executable, "-m", "ruff", "check", "--select=F", ".")
    assert report.fixes[0].changes[0].after.decode() == code.removeprefix("import os\n")


def test_unittest_behind_make_reports_its_tests_and_their_coverage(tmp_path):
    files = {"ages.py": AGES, "test_ages.py": UNITTEST, "Makefile": f"test:\n\t{sys.executable} -m unittest\n"}
    report, added = repaired(tmp_path, files, "make", "test", visible=PYTHON)
    assert report.failing == ("test_ages.py::Adults::test_eighteen",)
    assert counts_eighteen(added)
    assert "run by 1 failing and 1 passing test" in report.sites[0].reasons


def test_pytest_behind_make_gets_its_own_quick_lane(tmp_path):
    recipe = f"test:\n\tPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest\n"
    commit(tmp_path, {"ages.py": AGES, "test_ages.py": UNITTEST, "Makefile": recipe})
    with open_workspace(tmp_path, request("make", "test", visible=PYTHON)) as workspace:
        assert reproduce(workspace)[0].names == ("test_ages.py::Adults::test_eighteen",)
        assert type(workspace.suite.lanes[0]).__name__ == "Lane"


def test_any_command_is_read_by_the_junit_report_that_it_writes(tmp_path):
    report = '<testsuite><testcase classname="a" name="good"/><testcase classname="a" name="bad"><failure/></testcase>'
    commit(tmp_path, {"made.txt": report + "</testsuite>", "old.xml": report.replace("bad", "stale") + "</testsuite>"})
    with open_workspace(tmp_path, request("sh", "-c", "test ! -e out && mkdir out && cp made.txt out/r.xml")) as space:
        for _ in range(2):
            run = space.suite.first_run(30, wanted=())
            assert (run.passed, run.failed) == (["a::good"], ["a::bad"])


def test_a_missing_toolchain_is_named(tmp_path):
    commit(tmp_path, toolchains.RUST)
    with pytest.raises(SargamError, match="without `cargo`; install Rust"):
        repair(tmp_path, request(variables={"PATH": str(tmp_path / "nowhere")}))


def test_the_root_of_a_monorepo_points_to_its_projects(tmp_path):
    commit(tmp_path, {f"api/{path}": text for path, text in toolchains.GO.items()})
    with pytest.raises(SargamError, match="`sargam fix api`"):
        repair(tmp_path, request())
