import sys
import time

import pytest

from index.corpus import Corpus
from index.errors import SargamError
from tests.projects import AGES, BUGGY, FIXED, PYTEST, TESTS, request
from tests.repositories import commit, write
from worker.contract.patch import Change
from worker.contract.project import Project
from worker.contract.request import Cancelled, Place
from worker.repair import confirm, repair


def repaired(root, files, **fields):
    commit(root, files)
    report = repair(root, request(**fields))
    assert report.outcome == "fixed", report
    return report.fixes[0].changes[0].after


def test_a_fix_names_its_tests_and_leaves_the_checkout_alone(tmp_path):
    commit(tmp_path, AGES)
    report = repair(tmp_path, request())
    [fix] = report.fixes
    assert fix.changes == (Change("ages.py", BUGGY.encode(), FIXED.encode()),)
    assert (fix.turned_green, fix.tests_run, fix.whole_suite) == (("test_ages.py::test_eighteen",), 2, True)
    assert (report.sites[0].path, report.sites[0].line) == ("ages.py", 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == [".git", "ages.py", "test_ages.py"]
    assert (tmp_path / "ages.py").read_text() == BUGGY


def test_a_file_as_windows_saves_it_keeps_its_other_bytes(tmp_path):
    def saved(code):
        return ("\ufeff# café\n" + code).replace("    ", "\t").replace("\n", "\r\n").rstrip().encode()

    assert repaired(tmp_path / "é b", {**AGES, "ages.py": saved(BUGGY)}) == saved(FIXED)


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        pytest.param(FIXED.replace("):", ")"), FIXED, id="syntax error"),
        pytest.param(FIXED.replace("age >=", "aeg >="), FIXED, id="misspelt name"),
        pytest.param(
            "import os\n\n\ndef is_adult(age):\n    return math.floor(age) >= 18\n",
            "import math\nimport os\n\n\ndef is_adult(age):\n    return math.floor(age) >= 18\n",
            id="missing import",
        ),
        pytest.param(
            "LEAST = 19\n\n\ndef is_adult(age):\n    return age in range(LEAST, 200)\n",
            "LEAST = 18\n\n\ndef is_adult(age):\n    return age in range(LEAST, 200)\n",
            id="constant",
        ),
    ],
)
def test_failures_of_other_kinds_are_repaired(tmp_path, broken, mended):
    at = Place("ages.py", 1) if "LEAST" in broken else None
    assert repaired(tmp_path, {**AGES, "ages.py": broken}, at=at) == mended.encode()


def test_an_error_in_what_conftest_imports_is_repaired(tmp_path):
    files = {**AGES, "ages.py": FIXED.replace("):", ")"), "conftest.py": "import ages\n"}
    assert repaired(tmp_path, files) == FIXED.encode()


def test_an_endless_loop_is_repaired(tmp_path):
    code = "def total(n):\n    sum = 0\n    while n > 0:\n        sum += n\n        n += 1\n    return sum\n"
    tests = "from sums import total\ndef test_three(): assert total(3) == 6\ndef test_four(): assert total(4) == 10\n"
    assert b"n -= 1" in repaired(tmp_path, {"sums.py": code, "test_sums.py": tests}, budget=20)


def test_tests_with_a_root_of_their_own_are_named_as_pytest_prints_them(tmp_path):
    files = {"ages.py": BUGGY, "tests/test_ages.py": TESTS, "tests/pytest.ini": "[pytest]\naddopts = -x\n"}
    project = Project(test=(*PYTEST, "tests"))
    assert repaired(tmp_path, files, project=project, targets=("tests/test_ages.py::test_eighteen",)) == FIXED.encode()


def test_a_command_that_is_not_pytest_is_judged_by_its_exit_status(tmp_path):
    check = "from ages import is_adult\nassert is_adult(18) and is_adult(40) and not is_adult(17)\n"
    project = Project(test=(sys.executable, "tests/check.py"), variables={"PYTHONPATH": "."})
    assert repaired(tmp_path, {"ages.py": BUGGY, "tests/check.py": check}, project=project) == FIXED.encode()


def test_tests_that_are_not_named_and_fail_already_are_left_out(tmp_path):
    commit(tmp_path, {**AGES, "test_other.py": "def test_broken():\n    assert False\n"})
    report = repair(tmp_path, request(targets=("test_ages.py",)))
    assert (report.outcome, report.left_out) == ("fixed", ("test_other.py::test_broken",))


def test_a_flaky_test_gets_no_patch(tmp_path):
    once = "import os\ndef test_once():\n    seen = os.path.exists('seen')\n    open('seen', 'w')\n    assert seen\n"
    commit(tmp_path, {"test_once.py": once})
    report = repair(tmp_path, request())
    assert (report.outcome, report.flaky, report.fixes) == ("flaky", ("test_once.py::test_once",), ())


def test_a_failure_that_the_base_has_too_can_be_declined(tmp_path):
    base = commit(tmp_path, AGES)
    commit(tmp_path, {"README.md": "Ages\n"})
    report = repair(tmp_path, request(base=base, repair_inherited=False))
    assert (report.outcome, report.failing_on_base) == ("no_fix", ("test_ages.py::test_eighteen",))


def test_a_branch_is_not_undone_but_told_what_it_breaks(tmp_path):
    base = commit(tmp_path, {**AGES, "ages.py": FIXED})
    commit(tmp_path, {"ages.py": FIXED.replace("18", "21")})
    report = repair(tmp_path, request(base=base, budget=8))
    assert report.outcome == "no_fix"
    assert "ages.py:2 breaks test_ages.py::test_eighteen" in report.diagnosis.summary


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import psycopg_of_nowhere\n", "psycopg_of_nowhere is missing"),
        ("import os\nos.environ['DATABASE']\n", "environment variable 'DATABASE'"),
    ],
)
def test_set_up_problems_are_named_and_not_repaired(tmp_path, code, cause):
    commit(tmp_path, {**AGES, "ages.py": code + FIXED})
    with pytest.raises(SargamError, match=cause):
        repair(tmp_path, request())


def test_a_protected_file_is_never_changed(tmp_path):
    commit(tmp_path, AGES)
    assert repair(tmp_path, request(project=Project(test=PYTEST, protected=("age*",)))).outcome == "no_fix"


def test_the_formatter_touches_only_the_edited_lines(tmp_path):
    project = Project(test=PYTEST, format=("sed", "-i", "s/ *>= */>=/"))
    files = {**AGES, "ages.py": "OLD = 1 >= 0\n\n\n" + BUGGY}
    assert repaired(tmp_path, files, project=project) == b"OLD = 1 >= 0\n\n\n" + FIXED.replace(" >= ", ">=").encode()


def test_bytes_are_confirmed_only_if_the_suite_and_the_checks_pass(tmp_path):
    def confirmed(code, *checks):
        change = Change("ages.py", BUGGY.encode(), code.encode())
        return confirm(tmp_path, request(project=Project(test=PYTEST, checks=checks)), [change])

    commit(tmp_path, AGES)
    assert confirmed(FIXED)
    assert not confirmed(FIXED.replace("18", "0"))
    assert not confirmed(FIXED, ("sh", "-c", "! grep '>=' ages.py"))


def test_a_request_is_met_where_no_test_fails(tmp_path):
    commit(tmp_path, {**AGES, "ages.py": FIXED.replace("age >=", "float(age) >=")})
    report = repair(tmp_path, request(at=Place("ages.py", 2), message="Use `int` instead of `float`."))
    assert report.outcome == "suggested"
    assert b"int(age) >= 18" in report.fixes[0].changes[0].after


def test_a_fix_that_only_history_knows_is_found_and_credited(tmp_path, sargam_home):
    def code(name, mended):
        return f"def {name}(text):\n    return text{'.casefold().swapcase()' if mended else ''}.split()\n"

    commit(tmp_path, {"one.py": code("words", False)})
    past = commit(tmp_path, {"one.py": code("words", True)}, "Shout the words")
    test = "from two import parts\ndef test_parts(): assert parts('a ß') == ['A', 'SS']\n"
    write(tmp_path, {"two.py": code("parts", False), "test_two.py": test})
    history = Corpus.open(f"sqlite:///{sargam_home}/db", sargam_home).history_of_clone(tmp_path)
    [fix] = repair(tmp_path, request(learn=True), history).fixes
    assert (fix.changes[0].after.decode(), fix.origin.commit) == (code("parts", True), past)


def test_a_cancelled_repair_stops_in_the_middle_of_a_test(tmp_path):
    commit(tmp_path, {"test_slow.py": "import time\ndef test_slow(): time.sleep(600)\n"})
    until = time.monotonic() + 1.5
    with pytest.raises(Cancelled):
        repair(tmp_path, request(budget=3000, cancelled=lambda: time.monotonic() > until))


@pytest.mark.parametrize(
    ("broken", "mended", "check"),
    [
        ("POSTAGE = 4\ndef f(n):\n    return n + POSTGAE\n", "n + POSTAGE", "f(1) == 5"),
        ("def f(name):\n    return 'Hi {name}'\n", "f'Hi {name}'", "f('Bo') == 'Hi Bo'"),
        ("def f(n):\n    return f'{n} fiels found'\n", "{n} files found", "f(2) == '2 files found'"),
        ("def f(text):\n    return text.strip()\n", "if text is None:", "f(None) is None and f(' a') == 'a'"),
    ],
)
def test_one_test_is_enough_where_the_failure_spells_out_the_fix(tmp_path, broken, mended, check):
    files = {"shop.py": broken, "test_shop.py": f"from shop import f\ndef test_f():\n    assert {check}\n"}
    assert mended.encode() in repaired(tmp_path, files)


def test_a_line_that_is_pointed_at_may_be_next_to_a_missing_one(tmp_path):
    code = "def evens(rows):\n    kept = []\n    for row in rows:\n        row *= 2\n{}    return kept\n"
    test = "from m import evens\ndef test(): assert evens([1, 2]) == [2, 4] and evens([5]) == [10]\n"
    commit(tmp_path, {"m.py": code.format(""), "test_m.py": test})
    [change] = repair(tmp_path, request(at=Place("m.py", 5))).fixes[0].changes
    assert change.after.decode() == code.format("        kept.append(row)\n")
