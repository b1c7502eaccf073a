import pytest

from tests.projects import request
from tests.repositories import commit
from worker.contract.failure import Failure
from worker.contract.results import Result, Run
from worker.contract.site import Site
from worker.diagnose.clues import read_clues
from worker.propose.search import propose
from worker.workspace import open_workspace

TEST = "def test():\n    assert f('Tuesday', 'a;b')\n"
SLIPS = {
    "a misspelt word": ("    return a in ('Monday', 'Teusday')", "    return a in ('Monday', 'Tuesday')"),
    "a separator": ("    return b.split(',')", "    return b.split(';')"),
    "one operator twice": ("    return a and b and a.c", "    return a or b or a.c"),
    "both sides of a comparison": ("    return a == b", "    return a.lower() == b.lower()"),
    "an argument's place": ("    return f(b)", "    return f(b=b)"),
    "a statement's place": ("    a.go()\n    b.set()\n    a.set()", "    b.set()\n    a.set()\n    a.go()"),
    "a statement too many": ("    a.go()\n    b.set()", "    b.set()"),
    "a statement inside a loop": (
        "    for x in a:\n        x.go()\n        return b",
        "    for x in a:\n        x.go()\n    return b",
    ),
    "an entry that was given": ("    a['k'] = b", "    a.setdefault('k', b)"),
    "where a result goes": ("    a[b] = max(b[0], 1)", "    b[0] = max(b[0], 1)"),
    "a last result": ("    if a:\n        return False", "    if a:\n        return False\n    return True"),
}


@pytest.mark.parametrize(("body", "mended"), SLIPS.values(), ids=SLIPS)
def test_a_common_slip_is_within_reach_without_history_or_a_model(tmp_path, body, mended):
    commit(tmp_path, {"m.py": f"def f(a, b):\n{body}\n", "test_m.py": TEST})
    failure = Failure(Run(), (Result("test_m.py::test", "failed", frames=(("test_m.py", 2),)),))
    with open_workspace(tmp_path, request()) as workspace:
        clues = read_clues(workspace, failure)
        sites = (Site(workspace.copy.source("m.py"), line, 1, (), True) for line in (2, 3, 4))
        offered = {each.change.after for site in sites for each in propose(workspace, failure, clues, None, site)}
    assert f"def f(a, b):\n{mended}\n".encode() in offered
