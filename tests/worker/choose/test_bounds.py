import pytest

from index.parsing.source import Source
from worker.choose.bounds import same_bounds
from worker.contract.candidate import Candidate
from worker.contract.report import Origin
from worker.contract.site import Site


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("a.n > 17", True),
        ("a.n + 1 > 18", True),
        ("18 <= a.n", True),
        ("a.n - (18) > -1", True),
        ("a.n > 16", False),
        ("a.m >= 18", False),
    ],
)
def test_bounds_that_agree_on_whole_numbers_are_one_fix(other, same):
    site = Site(Source("m.py", b"def f(a):\n    return a.n > 18 and a.ok\n"), 2, 1, (), True)
    edits = (site.source.rewrite(2, f"return {bound} and a.ok") for bound in ("a.n >= 18", other))
    assert same_bounds(*(Candidate(site, (edit,), 1, Origin("search", "")) for edit in edits)) == same
