"""The obvious alternative: show a model the failure and the function, test its rewrite, and try again.

It is told which function is at fault, and the model's loading is not counted against its time.
"""

import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import torch

from index.parsing.source import Edit
from index.parsing.syntax import first_line, last_line
from worker.contract.failure import Failure
from worker.contract.patch import Change, Patch, unified
from worker.contract.request import Request
from worker.contract.results import within
from worker.diagnose.clues import read_clues
from worker.models.generator.loading import load_pretrained
from worker.validate.confirm import confirm
from worker.workspace import open_workspace

_QUESTION = (
    "This test fails:\n```python\n{}\n```\nError: {}\n\nThe bug is in this code:\n```python\n{}\n```\n"
    "Write the corrected code."
)
_LINES_AROUND = 5


@cache
def _load(name: str) -> tuple[Any, Any]:
    generator = load_pretrained(name, "cpu")
    return generator.model, generator._tokenizer


def plain_loop(checkout: Path, request: Request, path: str, line: int, name: str) -> dict[str, Any]:
    """Returns as much of `sargam fix --json` as the benchmark reads."""
    model, tokenizer = _load(name)
    torch.manual_seed(0)
    with open_workspace(checkout, request) as workspace:
        run, source = workspace.suite.first_run(request.budget / 4, wanted=request.targets), workspace.copy.source(path)
        named = [test for test in run.failed if any(within(test, t) or within(t, test) for t in request.targets)]
        failure = Failure(run, tuple(run.results[test] for test in named or run.failed), excused=frozenset(run.failed))
        clues, function = read_clues(workspace, failure), source.syntax.function(line)
        around = max(line - _LINES_AROUND, 1), min(line + _LINES_AROUND, len(source.lines))
        first, last = (first_line(function), last_line(function)) if function else around
        code = textwrap.dedent(source.text(first, last))
        messages = [{"role": "user", "content": _QUESTION.format(clues.test[-600:], clues.error[:300], code)}]
        prompt = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True) + "```python\n"
        tokens = tokenizer(prompt, return_tensors="pt", add_special_tokens=False)
        options = {"do_sample": True, "temperature": 0.8, "stop_strings": ["```"], "tokenizer": tokenizer}
        options["max_new_tokens"] = 2 * len(tokenizer.encode(code)) + 50
        report: dict[str, Any] = {"outcome": "no_fix", "failing": failure.names, "sites": [], "fixes": [], "tries": 0}
        while workspace.budget.left > 0 and not report["fixes"]:
            written = model.generate(**tokens, **options, max_time=workspace.budget.left)[
                0, tokens.input_ids.shape[1] :
            ]
            answer = tokenizer.decode(written, skip_special_tokens=True).partition("```")[0].rstrip()
            edit = Edit(first, last + 1, tuple(textwrap.indent(answer, source.margin(first)).split("\n")))
            change = Change(path, source.content, source.apply((edit,)))
            report["tries"] += 1
            if workspace.budget.left > 0 and confirm(workspace, failure, Patch((change,))).verdict == "green":
                report |= {"outcome": "fixed", "fixes": [{"diff": unified([change])}]}
        return report
