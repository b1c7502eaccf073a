"""The checkers that Sargam knows, and the kind of check that a command makes of them."""

import re
from collections.abc import Sequence

from worker.contract.check import Kind
from worker.contract.project import Project
from worker.runners.checkers import go, javascript, python, rust
from worker.runners.checkers.tool import Step, Tool

PRE_COMMIT = Tool(
    "pre-commit",
    "format",
    r"(?:pre[-_]commit|prek)(?= run\b|$)",
    refuses=r"^An (?:unexpected )?error has occurred: .*(?:\n=.*)*|^No hook with id.*",
)
HOOK = Tool("a hook", "lint", "")
"""A hook that is no known tool."""
DIFF = Tool("the project's generator", "generated", r"git (?:--no-pager )?(?:diff|status)\b")
TOOLS = (*python.TOOLS, *javascript.TOOLS, *go.TOOLS, *rust.TOOLS, PRE_COMMIT, DIFF)

_STRICTEST_FIRST: tuple[Kind, ...] = ("format", "generated", "lint", "types")
_RUNS_TESTS = re.compile(r"(?<![a-z])(py\.?|unit|vi|nex|c|doc)?tests?\b(?!/)|\b(jest|mocha|ava|tap|karma|rspec)\b")
_RAN_TESTS = re.compile(r"^(=+ test session|Ran \d+ tests?|Tests?:? +\d|. tests \d|--- FAIL|test result:)", re.M)


def own_tools(project: Project) -> list[Tool]:
    return [
        Tool(f"`{own.fix}`", own.kind, re.escape(" ".join(own.check.split())) + "$", fix=(own.fix,))
        for own in project.fixers
    ]


def tool_of(line: str, tools: Sequence[Tool] = TOOLS) -> Tool | None:
    return next((tool for tool in tools if re.match(tool.call, line)), None)


def speakers(output: str) -> list[Tool]:
    return [tool for tool in TOOLS if tool.says and re.search(tool.says, output, re.MULTILINE)]


def kind_of(steps: Sequence[Step], output: str) -> Kind | None:
    unknown = [step for step in steps if not step.tool]
    if any(_RUNS_TESTS.search(step.line) for step in unknown) or (unknown and _RAN_TESTS.search(output)):
        return None
    tools, spoke = [step.tool for step in steps if step.tool], speakers(output)
    if any(tool.kind == "generated" for tool in spoke) or (DIFF in tools and unknown and not spoke):
        return "generated"
    if unknown and not spoke:
        return None
    # After a formatter, `git diff` only shows what that wrote.
    tools = [tool for tool in tools + spoke * bool(unknown) if tool != DIFF]
    # Beside other tools, `npm ci` only installs them.
    kinds = [tool.kind for tool in tools if not tool.lock] or [tool.kind for tool in tools]
    return max(kinds, key=_STRICTEST_FIRST.index, default=None)
