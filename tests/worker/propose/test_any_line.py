"""A repair ends if listing or judging one candidate raises, so neither may, whatever the line and the error."""

import inspect
import random

import pytest

from tests.projects import request
from tests.repositories import commit
from worker.choose.features import Survivor, survivor_features
from worker.contract.diagnosis import Diagnosis
from worker.contract.failure import Failure
from worker.contract.outcome import Behaviour
from worker.contract.report import Explanation
from worker.contract.results import Result, Run
from worker.contract.site import Site
from worker.diagnose.clues import read_clues
from worker.propose.ranking import EditRanker
from worker.propose.search import propose
from worker.validate.guards import refusal
from worker.workspace import open_workspace

ERRORS = (
    "NameError: name '{}' is not defined",
    "AttributeError: module 'm' has no attribute '{}'",
    "ImportError: cannot import name '{}' from 'm'",
    "ModuleNotFoundError: No module named 'm.{}'",
    "TypeError: {}() missing 1 required positional argument: 'a'",
    "TypeError: {0}() got an unexpected keyword argument '{0}'",
    "TypeError: {}() takes 1 positional argument but 2 were given",
    "TypeError: 'module' object is not callable",
    "TypeError: 'NoneType' object is not iterable",
    "KeyError: '{}'",
    "StopIteration",
    "SyntaxError: invalid syntax",
)
TEST = "def test():\n    with pytest.raises(ValueError):\n        assert f('Tuesday', 'a;b', 3) == 'é'\n"
LINES = 8


@pytest.mark.parametrize("module", ["argparse", "dataclasses", "json", "statistics", "textwrap", "tokenize"])
def test_any_line_whole_or_damaged_gets_its_candidates_judged(tmp_path, module):
    chance, lines = random.Random(module), inspect.getsource(__import__(module)).split("\n")
    chosen = chance.sample([number for number, line in enumerate(lines, 1) if len(line.split()) > 1], LINES)
    for number in chosen[::5]:
        lines[number - 1] = lines[number - 1].replace(chance.choice("():,'="), chance.choice(["", "é", "\\"]), 1)
    commit(tmp_path, {"m/__init__.py": "\n".join(lines), "test_m.py": TEST})
    judged = 0
    with open_workspace(tmp_path, request()) as workspace:
        source = workspace.copy.source("m/__init__.py")
        for number in chosen:
            names = [word for word in source.line(number).replace("(", " ").split() if word.isidentifier()]
            error = chance.choice(ERRORS).format(chance.choice(names or ["x"]))
            frames = (("test_m.py", 3), (source.path, number))
            target = Result("test_m.py::test", "failed", kind=error.partition(":")[0], message=error, frames=frames)
            failure = Failure(Run(), (target,))
            clues, site = read_clues(workspace, failure), Site(source, number, 1, (), True, {"lacks_name": 1})
            ranker = EditRanker(site, failure, clues, workspace.copy.branch)
            candidates = list(map(ranker.weighed, propose(workspace, failure, clues, None, site)))
            assert all(0 < each.likelihood < 1 for each in candidates)
            diagnosis = Diagnosis(failure, Explanation("unknown", "", ""), clues)
            for each in candidates[:3]:
                refusal(workspace, diagnosis, each.patch, each.origin)
                judged += bool(
                    survivor_features(Survivor([each], Behaviour()), 0.01, failure, clues, workspace.copy.branch)
                )
    assert judged
