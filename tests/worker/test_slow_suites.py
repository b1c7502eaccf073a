"""Once the failing test is named, the rest of a suite may take as long as it likes."""

import pytest

from tests.projects import AGES, TESTS, request
from tests.repositories import commit
from worker import reproduce as reproducing
from worker.contract.patch import Change
from worker.validate.confirm import confirm_changes
from worker.workspace import open_workspace

SLOW = {
    "collection": {"test_a_slow_import.py": "import time\n\ntime.sleep(1500)\n"},
    "test": {"test_ages.py": f"import time\n\n\ndef test_slow():\n    time.sleep(1500)\n\n\n{TESTS}"},
}


@pytest.mark.parametrize("slow", SLOW)
def test_a_named_test_is_reproduced_and_confirmed_without_the_slow_part(tmp_path, monkeypatch, slow):
    monkeypatch.setattr(reproducing, "_LONGEST_DETOUR", 2)
    commit(tmp_path, AGES | SLOW[slow])
    with open_workspace(tmp_path, request(targets=("test_ages.py::test_eighteen",), budget=180)) as workspace:
        failure = reproducing.reproduce(workspace)
        before = AGES["ages.py"].encode()
        verdict = confirm_changes(workspace, failure, [Change("ages.py", before, before.replace(b">", b">="))])
    assert failure.names == ("test_ages.py::test_eighteen",)
    assert (verdict.passed, verdict.whole_suite) == (True, False)
