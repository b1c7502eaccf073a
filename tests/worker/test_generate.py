from dataclasses import asdict

import pytest

from index.errors import SargamError
from tests.projects import AGES, request
from tests.repositories import commit
from worker.models.generator.prompt import Prompt
from worker.models.host import Models
from worker.repair import repair


def test_a_real_model_writes_a_line_that_no_edit_reaches(tmp_path, sargam_home):
    code = "def average(numbers):\n    return None\n"
    tests = "from stats import average\n" + "".join(
        f"def test_{n}(): assert average({list(range(1, 2 * n + 1))}) == {n + 0.5}\n" for n in (1, 2, 3)
    )
    commit(tmp_path, {"stats.py": code, "test_stats.py": tests})
    with Models("HuggingFaceTB/SmolLM2-135M-Instruct", sargam_home) as models:
        [fix] = repair(tmp_path, request(budget=300), models=models).fixes
    assert fix.origin.stage == "generate"
    assert b"sum(numbers) / len(numbers)" in fix.changes[0].after


def test_a_model_that_cannot_load_costs_one_line_and_not_the_fix(tmp_path, sargam_home):
    commit(tmp_path, AGES)
    with Models(str(sargam_home), sargam_home) as models:
        # Waits for the process, which a repair this quick would otherwise outrun.
        models.start()
        with pytest.raises(SargamError, match=f"could not be used.*{sargam_home}"):
            models.ask("generator", [asdict(Prompt("rewrite", "def f():", "    return 1", ""))], 1, None, lambda: None)
        report = repair(tmp_path, request(), models=models)
    assert report.outcome == "fixed"
    assert len(report.notes) == 1
    assert "could not be used" in report.notes[0]
