"""Failures that some small edit of the source would turn green, and that no edit of the source should."""

import pytest

from tests.projects import request
from tests.repositories import commit
from worker.repair import repair

PRICES = """def discount(total, member):
    if member and total >= 100:
        return total - 10
    return total
"""
PRICE_TESTS = """from prices import discount


def test_members():
    assert discount(100, True) == 90 and discount(99, True) == 99


def test_others():
    assert discount(100, False) == 100
"""


def added(test):
    return {"test_prices.py": f"{PRICE_TESTS}\n\ndef test_new():\n    {test}\n"}


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        pytest.param(added("assert discount(200, True) == 180"), "no_fix", id="a wrong test"),
        pytest.param(added("assert discount(200, True, coupon='HALF') == 95"), "no_fix", id="a missing feature"),
        pytest.param({"prices.py": PRICES.replace("- 10", "- 15")}, "no_fix", id="a deliberate change"),
        pytest.param(
            {"prices.py": PRICES.replace("member and ", ""), "test_new.py": "def test_nothing(): pass\n"},
            "no_fix",
            id="a condition dropped on purpose",
        ),
        pytest.param(
            added("import os; late = os.path.exists('ran'); open('ran', 'w'); assert discount(99 + late, True) == 90"),
            "flaky",
            id="a flaky test",
        ),
    ],
)
def test_no_tempting_fix_is_offered(tmp_path, change, outcome):
    base = commit(tmp_path, {"prices.py": PRICES, "test_prices.py": PRICE_TESTS})
    commit(tmp_path, change)
    report = repair(tmp_path, request(base=base, budget=15))
    assert (report.outcome, report.fixes) == (outcome, ())
