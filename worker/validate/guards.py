"""What is never offered as a fix, however green it turns the tests."""

import re
from collections import Counter
from functools import lru_cache

from index.languages import PYTHON
from index.languages.language import words
from index.parsing.source import Source
from index.parsing.syntax import ancestors, first_line, last_line
from index.parsing.usage import dead_statements, undefined_names
from index.tokens import spelling, tokenize
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.results import COMPILE_ERROR
from worker.workspace.copy import WorkingCopy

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
_OTHER_ESCAPES = words("Exit halt assumeTrue Assume junit jest vitest testing cfg unsafe except Function")
_SILENCING = re.compile(
    r"type:\s*ignore|noqa|(pyright|mypy|ruff|pylint|flake8):|no_type_check|@ts-|eslint-disable|biome-ignore|nolint"
    r"|@SuppressWarnings|#!?\[(allow|expect)\(|lint:ignore|\bas (any|unknown|never)\b"
)
_ANYTHING = words("Any any object Object unknown never cast interface TYPE_CHECKING")
_NEEDLESS = re.compile(
    r"unused|not used|never (used|read)|unreachable|duplicate|redefin|already defined", re.IGNORECASE
)


def hides_the_failure(candidate: Candidate, failure: Failure, clues: Clues) -> bool:
    source, syntax = candidate.site.source, candidate.site.source.syntax
    gained, lost = candidate.gained, candidate.lost
    touched = {number for edit in candidate.edits for number in range(edit.first, edit.stop)}
    if _ESCAPES.intersection(gained) or "assert" in lost or lost["raise"]:
        return True
    if any(map(syntax.asserts, touched)) and not syntax.root.has_error:
        return True
    if "sleep(" in candidate.old_code.lower() and any(target.hung for target in failure.targets):
        # The test may be slow and not endless.
        return True
    if source.language is not PYTHON and _evades(candidate):
        return True
    complaints = [target.message for target in failure.targets if target.kind == COMPILE_ERROR]
    if complaints and _silences(candidate, complaints[0]):
        return True
    return _swallows(candidate, failure) or _special_case(candidate, clues)


def _evades(candidate: Candidate) -> bool:
    """Whether it edits a test that shares the file, or drops an error that is passed as a value."""
    gained, lost = candidate.gained, candidate.lost
    if any(edit.first in candidate.site.source.syntax.test_lines for edit in candidate.edits):
        return True
    unchecked = lost["err"] and (gained["_"] or gained["None"] or lost["return"])
    return bool(unchecked or lost["Err"] or lost["Errorf"] or _OTHER_ESCAPES.intersection(gained))


def _silences(candidate: Candidate, complaint: str) -> bool:
    """Whether a compiler or a checker is only kept from seeing the fault: by a comment, a cast or less code."""
    gained, lost, name = candidate.gained, candidate.lost, candidate.site.source.language.name
    if len(_SILENCING.findall(candidate.new_code)) > len(_SILENCING.findall(candidate.old_code)):
        return True
    unchecked = name == "typescript" and (
        gained["as"] or (re.search(r"[\w)\]]![^=]", candidate.new_code) and gained["not"])
    )
    if unchecked or (_ANYTHING.intersection(gained) and not any(word in complaint for word in _ANYTHING & set(gained))):
        return True
    if _NEEDLESS.search(complaint) or candidate.site.source.syntax.root.has_error:
        return False
    return bool(lost["->"] or lost[":"] > gained[":"] or not candidate.new_code.strip())


def _swallows(candidate: Candidate, failure: Failure) -> bool:
    """Whether a handler is added or widened to catch anything, or to catch the very error and do nothing about it."""
    gained, code = candidate.gained, candidate.new_code
    if gained["try"] > candidate.lost["try"] or gained["except"]:
        handlers = re.findall(r"^\s*except\b(.*)\n\s*(\w*)", code, re.MULTILINE)
        harmless = (error == " StopIteration:" or (first == "raise" and error != ":") for error, first in handlers)
        return not handlers or not all(harmless)
    if not re.search(r"^\s*except\b|\bcatch\s*\(", code, re.MULTILINE):
        return False
    if re.search(r"except\s*:", code) or any(gained[name] for name in ("Exception", "BaseException", "Throwable")):
        return True
    statement = candidate.site.statement
    handler = next(ancestors(statement.node, "except_clause"), None) if statement else None
    body = candidate.site.source.text(first_line(handler) + 1, last_line(handler)).strip() if handler else ""
    idle = body.rstrip("};\n\t ") in ("pass", "continue", "...") or body == "}"
    return idle and any(gained[target.kind] for target in failure.targets)


def _special_case(candidate: Candidate, clues: Clues) -> bool:
    """Whether a value that only the test knows turns up in a condition, or as the whole result."""
    gained = candidate.gained
    borrowed = {literal.replace("'", '"') for literal in clues.test_literals}.intersection(gained) - _PLAIN_LITERALS
    if not borrowed:
        return False
    source = candidate.site.source
    function = source.syntax.function(candidate.site.line)
    language = source.language
    borrowed -= set(spelling(source.text(first_line(function), last_line(function)), language)) if function else set()
    old = [token for token in tokenize(candidate.old_code, language) if token.text != ";"]
    was_constant = len(old) == 2 and old[1].kind != "name"
    for line in candidate.new_code.splitlines():
        tokens = spelling(line, language)
        constant = "return" in tokens and all(token.kind != "name" for token in tokenize(line, language))
        new_condition = any(gained[word] for word in ("if", "elif", "and", "or"))
        if borrowed.intersection(tokens) and ((constant and not was_constant) or new_condition):
            return True
    return False


def spoils_the_code(candidate: Candidate) -> bool:
    """Whether it leaves a statement dead, or takes away a name that code beyond the tests' reach still needs."""
    if candidate.functions and dead_statements(candidate.functions[1]) > dead_statements(candidate.functions[0]):
        return True
    if not any(token.isidentifier() for token in candidate.lost):
        return False
    newly = undefined_names(candidate.fixed_source) - _undefined_before(candidate.site.source)
    return bool(newly.intersection(candidate.lost))


@lru_cache(maxsize=64)
def _undefined_before(source: Source) -> set[str]:
    return undefined_names(source)


def undoes_the_branch(copy: WorkingCopy, candidate: Candidate) -> bool:
    """Whether nothing would be left of what the branch did to the source, in its words or in others."""
    branch, change = copy.branch, candidate.change
    if not branch.stated or candidate.removes_debugging or change.path not in branch.on_base:
        return False
    for path in {*branch.on_base, *branch.added} - {change.path}:
        other, was = copy.editable(path), branch.base_source(path)
        if other and was and _tokens(other) != _tokens(was):
            return False
    original = branch.base_source(change.path)
    base = _tokens(original) if original else []
    head, fixed = _tokens(candidate.site.source), _tokens(candidate.fixed_source)
    if fixed == base:
        return True
    added, left = Counter(head) - Counter(base), Counter(fixed) - Counter(base)
    if not added:
        # A branch that only takes code away is undone by bringing all its names back, in whatever order.
        taken, missing = Counter(base) - Counter(head), Counter(base) - Counter(fixed)
        return any(map(candidate.is_name, taken)) and not any(map(candidate.is_name, missing))
    # Putting one new name for another corrects the branch, where putting `>=` for a new `<` reverses it.
    renames = any(candidate.is_name(token) for token in left)
    return bool(left) and not added & left and not renames


def _tokens(source: Source) -> list[str]:
    margins = {statement.first: source.margin(statement.first) for statement in source.syntax.statements}
    marked = (f"{'$' * len(margins.get(number, ''))} {line}" for number, line in enumerate(source.lines, 1))
    return spelling("\n".join(marked), source.language)
