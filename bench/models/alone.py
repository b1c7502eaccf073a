"""Repairs cases with every stage and, where a small model's line is offered, again without that model.

The models stay loaded between repairs, which gives the generator more time than it has in `sargam fix`.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

from bench.cases import Case, quixbugs_cases, real_cases
from index.corpus import Corpus
from worker.contract.project import Project
from worker.contract.report import Fix
from worker.contract.request import Request
from worker.models.host import Lines, Models
from worker.models.weights import Model
from worker.repair import repair
from worker.replay.likeness import same_program

_MODELS: dict[str, Model] = {"modify": "editor", "complete": "completer"}


class Switchable(Models):
    off: Model | None = None

    def ask(self, model: Model, items: list[dict[str, Any]], *rest: Any) -> list[Lines]:
        return [[] for _ in items] if model == self.off else super().ask(model, items, *rest)


def offered(case: Case, python: Path, models: Models) -> Fix | None:
    with tempfile.TemporaryDirectory() as scratch:
        case.check_out(checkout := Path(scratch, "checkout"))
        project = Project(test=(str(python.absolute()), "-m", "pytest", *case.arguments))
        variables = {"PATH": os.environ["PATH"]}
        request = Request(project, base=case.base, targets=case.targets, variables=variables, learn=True)
        history = Corpus.open(f"sqlite:///{scratch}/corpus.db", Path(scratch)).history_of_clone(checkout)
        return next(iter(repair(checkout, request, history, models).fixes), None)


def describe(case: Case, fix: Fix | None) -> str:
    if not fix:
        return "no fix"
    is_exact = same_program(case.path, fix.changes[0].after, case.real_fix())
    added = [line for line in fix.diff.splitlines()[2:] if line.startswith("+")]
    return f"{'the real fix' if is_exact else added} from {fix.origin.stage}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.models.alone", description=__doc__)
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--python", type=Path, required=True, help="the interpreter of the cases' environment")
    parser.add_argument("--cases", type=Path, required=True, help="the real cases, as JSON lines")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("only", nargs="*", help="the ids of real cases or of QuixBugs programs; by default, all")
    options = parser.parse_args()
    cases = [*real_cases(options.cases, options.clones), *quixbugs_cases(options.clones)]
    with tempfile.TemporaryDirectory() as home, Switchable(options.model, Path(home)) as models:
        for case in (case for case in cases if case.id in options.only or not options.only):
            models.off = None
            fix = offered(case, options.python, models)
            print(f"{case.id}: {describe(case, fix)}", flush=True)
            if fix and (model := _MODELS.get(fix.origin.stage)):
                models.off = model
                print(f"  without the {model}: {describe(case, offered(case, options.python, models))}", flush=True)


if __name__ == "__main__":
    main()
