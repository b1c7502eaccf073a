from tests.projects import AGES, FIXED, request
from tests.repositories import commit
from worker.repair import repair

GREETING = "def greet(name):\n    return 'Hello ' + nmae\n"
GREETING_TESTS = "from greeting import greet\ndef test_greet(): assert greet('Bo') == 'Hello Bo'\n"


def after(fix):
    return {change.path: change.after.decode() for change in fix.changes}


def test_independent_faults_in_two_files_become_one_fix(tmp_path):
    commit(tmp_path, {**AGES, "greeting.py": GREETING, "test_greeting.py": GREETING_TESTS})
    [fix] = repair(tmp_path, request()).fixes
    assert after(fix) == {"ages.py": FIXED, "greeting.py": GREETING.replace("nmae", "name")}
    assert set(fix.turned_green) == {"test_ages.py::test_eighteen", "test_greeting.py::test_greet"}
    assert fix.tests_run == 3


def test_a_fault_that_hides_behind_another_is_mended_with_it(tmp_path):
    code = "def greet(name):\n    word = math.floor(1.5) * 'Hello '\n    return word + nmae\n"
    commit(tmp_path, {"greeting.py": "import os\n\n\n" + code, "test_greeting.py": GREETING_TESTS})
    [fix] = repair(tmp_path, request()).fixes
    assert after(fix) == {"greeting.py": "import math\nimport os\n\n\n" + code.replace("nmae", "name")}


def test_a_fix_for_some_tests_is_offered_unless_the_others_were_named(tmp_path):
    hopeless = "from other import one\ndef test_one(): assert one() is Ellipsis\n"
    files = {"other.py": "def one():\n    pass\n", "test_other.py": hopeless}
    commit(tmp_path, {"greeting.py": GREETING, "test_greeting.py": GREETING_TESTS, **files})
    report = repair(tmp_path, request())
    assert report.fixes[0].turned_green == ("test_greeting.py::test_greet",)
    assert "test_other.py::test_one" in report.notes[0]
    assert repair(tmp_path, request(targets=("test_greeting.py", "test_other.py"))).outcome == "no_fix"


def test_a_mended_import_is_offered_though_one_test_behind_it_has_another_fault(tmp_path):
    code = "import os\n\nWORD = 'Hello ' * math.floor(1.5)\n"
    tests = "from greeting import WORD\n" + "".join(f"def test_{n}(): assert WORD[{n}]\n" for n in range(5))
    commit(tmp_path, {"greeting.py": code, "test_greeting.py": tests + "def test_other(): assert 1 == 2\n"})
    report = repair(tmp_path, request(budget=20))
    assert after(report.fixes[0]) == {"greeting.py": f"import math\n{code}"}
    assert len(report.fixes[0].turned_green) == 5
    assert "test_greeting.py::test_other" in report.notes[0]
