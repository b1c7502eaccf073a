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


def on_branch(folder, change):
    base = commit(folder, {"prices.py": PRICES, "test_prices.py": PRICE_TESTS})
    commit(folder, change)
    return repair(folder, request(base=base, budget=120))


@pytest.mark.parametrize("call", ["discount(200, True) == 180", "discount(300, False) == 285"])
def test_for_a_wrong_test_or_a_missing_feature_the_whole_search_offers_nothing(tmp_path, call):
    report = on_branch(tmp_path, added(f"assert {call}"))
    assert (report.outcome, report.fixes) == ("no_fix", ())
    # It ran out of candidates, and not of time.
    assert report.stats.tested > 50 and report.stats.seconds < 100


@pytest.mark.parametrize(
    "change",
    [
        {"prices.py": PRICES.replace("- 10", "- 15")},
        {"prices.py": PRICES.replace("member and ", ""), "test_new.py": "def test_nothing(): pass\n"},
    ],
)
def test_a_deliberate_change_is_laid_to_the_test(tmp_path, change):
    report = on_branch(tmp_path, change)
    assert (report.outcome, report.fixes, report.diagnosis.side) == ("no_fix", (), "test")


def test_a_flaky_test_gets_no_fix(tmp_path):
    test = "import os; late = os.path.exists('ran'); open('ran', 'w'); assert discount(99 + late, True) == 90"
    report = on_branch(tmp_path, added(test))
    assert (report.outcome, report.fixes) == ("flaky", ())
