"""What is never offered as a fix, however green it turns the tests."""

import re
from collections import Counter
from keyword import iskeyword

from index.tokens import tokenize
from worker.candidate import Candidate, count_tokens, spelling
from worker.clues import Clues
from worker.reproduce import Failure
from worker.source import Source
from worker.syntax import ancestors, first_line, last_line
from worker.usage import dead_statements, undefined
from worker.workspace import Workspace

_ESCAPES = frozenset(
    {
        "pytest",
        "unittest",
        "mock",
        "exit",
        "_exit",
        "quit",
        "SystemExit",
        "suppress",
        "eval",
        "exec",
        "noqa",
        "settrace",
    }
)
_PLAIN_LITERALS = frozenset({"0", "1", "2", '""'})


def hides_the_failure(candidate: Candidate, failure: Failure, clues: Clues) -> bool:
    source = candidate.site.source
    gained, lost = candidate.gained, candidate.lost
    touched = {number for edit in candidate.edits for number in range(edit.first, edit.stop)}
    statements = [statement for number in touched if (statement := source.syntax.statement(number))]
    if _ESCAPES.intersection(gained) or "assert" in lost or lost["raise"] or gained["try"] > lost["try"]:
        return True
    if any(statement.node.type == "assert_statement" for statement in statements) and not source.syntax.root.has_error:
        return True
    if "sleep(" in candidate.old_code and any(target.hung for target in failure.targets):
        # The test may be slow and not endless.
        return True
    return _swallows(candidate, failure) or _special_case(candidate, clues)


def _swallows(candidate: Candidate, failure: Failure) -> bool:
    """Whether a handler is widened to catch anything, or to catch the very error and then do nothing about it."""
    gained = candidate.gained
    if not re.search(r"^\s*except\b", candidate.new_code, re.MULTILINE):
        return False
    if (
        gained["except"]
        or gained["Exception"]
        or gained["BaseException"]
        or re.search(r"except\s*:", candidate.new_code)
    ):
        return True
    statement = candidate.site.statement
    handler = next(ancestors(statement.node, "except_clause"), None) if statement else None
    body = candidate.site.source.text(first_line(handler) + 1, last_line(handler)).strip() if handler else ""
    return body in ("pass", "continue", "...") and any(gained[target.kind] for target in failure.targets)


def _special_case(candidate: Candidate, clues: Clues) -> bool:
    """Whether a value that only the test knows turns up in a condition, or as the whole result."""
    gained = candidate.gained
    borrowed = {literal.replace("'", '"') for literal in clues.test_literals}.intersection(gained) - _PLAIN_LITERALS
    if not borrowed:
        return False
    source = candidate.site.source
    function = source.syntax.function(candidate.site.line)
    borrowed -= count_tokens(source.text(first_line(function), last_line(function))).keys() if function else set()
    for line in candidate.new_code.splitlines():
        tokens = count_tokens(line)
        was_constant = len(tokenize(candidate.old_code)) == 2 and tokenize(candidate.old_code)[1].kind != "name"
        constant = "return" in tokens and all(token.kind != "name" for token in tokenize(line)) and not was_constant
        new_condition = any(gained[word] for word in ("if", "elif", "and", "or"))
        if borrowed.intersection(tokens) and (constant or new_condition):
            return True
    return False


def spoils_the_code(candidate: Candidate) -> bool:
    """Whether it leaves a statement dead, or takes away a name that code beyond the tests' reach still needs."""
    before, after = map(dead_statements, candidate.functions) if candidate.functions else (0, 0)
    if after > before:
        return True
    return bool(
        (undefined(candidate.fixed_source.syntax.root) - undefined(candidate.site.source.syntax.root)).intersection(
            candidate.lost
        )
    )


def undoes_the_branch(workspace: Workspace, candidate: Candidate) -> bool:
    """Whether nothing would be left of what the branch did to the source, in its words or in others."""
    branch, change = workspace.branch, candidate.change
    if not branch.stated or candidate.removes_debugging or change.path not in branch.on_base:
        return False
    for path in {*branch.on_base, *branch.added} - {change.path}:
        other, was = workspace.editable(path), branch.base_source(path)
        if other and was and _tokens(other) != _tokens(was):
            return False
    original = branch.base_source(change.path)
    base = _tokens(original) if original else []
    head, fixed = _tokens(candidate.site.source), _tokens(candidate.fixed_source)
    if fixed == base:
        return True
    added, left = Counter(head) - Counter(base), Counter(fixed) - Counter(base)
    # Putting one new name for another corrects the branch, where putting `>=` for a new `<` reverses it.
    renames = any(token.isidentifier() and not iskeyword(token) for token in left)
    return bool(added and left) and not added & left and not renames


def _tokens(source: Source) -> list[str]:
    margins = {statement.first: source.margin(statement.first) for statement in source.syntax.statements}
    marked = (f"{'$' * len(margins.get(number, ''))} {line}" for number, line in enumerate(source.lines, 1))
    return spelling("\n".join(marked))
