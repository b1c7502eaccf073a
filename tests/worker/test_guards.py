import pytest

from index.parsing.source import Edit, Source
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.report import Origin
from worker.contract.results import Result, Run
from worker.contract.site import Site
from worker.validate.guards import hides_the_failure, spoils_the_code

CODE = b"""def price(item):
    assert item
    if item.free:
        raise ValueError(item)
    try:
        return item.cost * 2
    except KeyError:
        pass
"""


@pytest.mark.parametrize(
    ("line", "code", "hides"),
    [
        (2, "assert item or True", True),
        (3, "if item.free and item.name != 'tea':", True),
        (3, "if item.free and item.name:", False),
        (4, "return None", True),
        (4, "raise TypeError(item)", False),
        (6, "return 42", True),
        (6, "return item.cost * 42", False),
        (6, "pytest.skip()", True),
        (7, "except Exception:", True),
        (7, "except (KeyError, TypeError):", True),
    ],
)
def test_edits_that_only_hide_a_failure_are_refused(line, code, hides):
    source = Source("shop.py", CODE)
    candidate = Candidate(Site(source, line, 1, (), True), (source.rewrite(line, code),), 1, Origin("search", ""))
    failure = Failure(Run(), (Result("test_shop.py::test_tea", "failed", kind="TypeError"),))
    empty = frozenset()
    clues = Clues("", "", "", empty, empty, frozenset({'"tea"', "42"}), empty, empty)
    assert hides_the_failure(candidate, failure, clues) == hides


@pytest.mark.parametrize(
    ("edit", "spoils"),
    [
        (Edit(1, 2, ()), True),
        (Edit(1, 2, ("from cmath import pi",)), False),
        (Edit(4, 4, ("    return 0",)), True),
        (Edit(4, 4, ("    size = 1",)), True),
        (Edit(4, 4, ("    size = size + 1",)), False),
        (Edit(4, 4, ("    size = size + 0",)), True),
        (Edit(4, 4, ("    for n in r:", "        if n:", "            return size")), True),
        (Edit(4, 4, ("    for n in r:", "        if n:", "            return n")), False),
    ],
)
def test_edits_that_leave_dead_code_or_undefined_names_are_refused(edit, spoils):
    source = Source("disc.py", b"from math import pi\ndef area(r):\n    size = pi * r\n    return size\n")
    candidate = Candidate(Site(source, edit.first, 1, (), True), (edit,), 1, Origin("search", ""))
    assert spoils_the_code(candidate) == spoils
