"""While the budget allows, the whole suite runs. Beyond that, the rest of it may take as long as it likes."""

from dataclasses import replace

import pytest

from tests.projects import AGES, BUGGY, FIXED, TESTS, request
from tests.repositories import commit
from worker.contract.patch import Change, Patch
from worker.reproduce import baseline, reproduce
from worker.validate.confirm import confirm
from worker.workspace import open_workspace

PATCH = Patch((Change("ages.py", BUGGY.encode(), FIXED.encode()),))
SLOW = {
    "collection": {"test_a_slow_import.py": "import time\n\ntime.sleep(1500)\n"},
    "test": {"test_ages.py": f"import time\n\n\ndef test_slow():\n    time.sleep(1500)\n\n\n{TESTS}"},
}


@pytest.mark.parametrize("slow", SLOW)
def test_a_named_test_is_reproduced_and_confirmed_without_the_slow_part(tmp_path, monkeypatch, slow):
    monkeypatch.setattr(baseline, "_LONGEST_DETOUR", 2)
    commit(tmp_path, AGES | SLOW[slow])
    with open_workspace(tmp_path, request(targets=("test_ages.py::test_eighteen",), budget=180)) as workspace:
        [failure] = reproduce(workspace)
        workspace.budget.seconds = workspace.budget.elapsed + 12
        outcome = confirm(workspace, failure, PATCH)
    assert failure.names == ("test_ages.py::test_eighteen",)
    assert (outcome.verdict, outcome.whole_suite) == ("green", False)


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        pytest.param("assert is_adult(30)", "green", id="passes"),
        pytest.param("assert not is_adult(18)", "broke", id="breaks"),
        pytest.param("time.sleep(3); assert not is_adult(18)", "broke", id="breaks slowly"),
        pytest.param("assert not is_adult(30)", "green", id="failed before"),
    ],
)
def test_tests_that_the_first_run_did_not_reach_are_run_on_the_fix(tmp_path, later, verdict):
    commit(tmp_path, {**AGES, "test_later.py": f"import time\nfrom ages import is_adult\ndef test_later(): {later}\n"})
    with open_workspace(tmp_path, request(targets=("test_ages.py",), budget=60)) as workspace:
        [failure] = reproduce(workspace)
        reached = {test: result for test, result in failure.baseline.results.items() if "later" not in test}
        cut_short = replace(failure.baseline, results=reached, complete=False, seconds=0.1)
        outcome = confirm(workspace, replace(failure, baseline=cut_short, excused=frozenset(), passing={}), PATCH)
    assert (outcome.verdict, outcome.tests_run, outcome.whole_suite) == (verdict, 3, True)
