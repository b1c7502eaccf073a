"""Decides which side is wrong when a test fails. The branch's changes are deliberate until shown otherwise."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product

from rapidfuzz.fuzz import ratio

from index.parsing.difference import Difference, is_literal, values
from index.parsing.source import Edit, Source
from index.parsing.syntax import text
from index.tokens import spelling
from worker.contract.failure import Failure
from worker.contract.report import Cause, Explanation
from worker.contract.results import Line, Result, file_of
from worker.diagnose.blame import Blame, Part
from worker.workspace.copy import WorkingCopy
from worker.workspace.involved import code_involved

_REWRITE = 3
"""From this many tokens that gave way to others, a change does more than cause the new result."""
_SAME_WORD = 75
_MOST_OWN_TESTS = 50
_CHANGED_INTERFACE = re.compile(r"ImportError|ModuleNotFound|AttributeError: (?!'NoneType)|argument|is not a function")
_FOR_DEBUGGING = re.compile(r"debug|\b(dbg|xxx|here)\W*$|=\}", re.IGNORECASE)
_STARTS_RAISING = re.compile(r"\b(raise|throw|panic|assert\w*)\b")


def side_of(copy: WorkingCopy, failure: Failure, target: Result, blame: Blame | None) -> Explanation:
    """Without `blame`, the branch is no evidence for either side."""
    name = failure.shown(target.test)
    crash = _crash_in_source(copy, target)
    if target.is_broken_code and (crash or not target.frames or target.kind == "AssertionError"):
        return _source_crashes(name, target, crash)
    if target.kind in ("NameError", "SyntaxError", "IndentationError", "ReferenceError") and not crash:
        path, line = target.frames[-1]
        summary = f"{name} crashes in the test's own code, at {path}:{line}: {target.headline}"
        return Explanation("test", summary, f"Correct the test at {path}:{line}.", (Cause(path, line),))
    guilty = blame.guilty(target) if blame else []
    if blame and not guilty and (conflict := _both_values_written(copy, failure, target, blame.parts)):
        return conflict
    if not blame or not guilty or (target.hung and not blame.has_passed(target)):
        causes = tuple(Cause(*place) for place in target.frames[-1:])
        unknown = Explanation("unknown", f"{name} fails: {target.headline}", "Start at the first suspect line.", causes)
        return _source_crashes(name, target, crash) if crash else unknown
    causes = tuple(dict.fromkeys(Cause(part.path, max(part.undo.first, 1)) for part in guilty))
    place = f"{causes[0].path}:{causes[0].line}"
    breaks = f"The change at {place} breaks {name}, which passes without it."
    if not blame.has_passed(target):
        breaks = f"The change at {place} may break {name}; there was no time to run it without."
    if crash and (target.kind in ("ImportError", "ModuleNotFoundError") or not _difference(guilty).is_data):
        return _source_crashes(name, target, crash)
    if not target.hung and _is_deliberate(copy, failure, target, guilty, blame):
        summary = f"{breaks} It looks deliberate, so the test still describes the old behaviour."
        return Explanation("test", summary, f"If the change is meant, update {name}; if not, undo it.", causes)
    summary = f"{breaks} Nothing else on the branch asks for the new result."
    return Explanation("source", summary, f"Compare {place} with the code that it replaced.", causes)


def _source_crashes(name: str, target: Result, crash: Line | None) -> Explanation:
    if not crash:
        return Explanation("source", f"{name} fails: {target.headline}", "Start at the first suspect line.")
    summary = f"{name} fails because the code crashes at {crash[0]}:{crash[1]}: {target.headline}"
    return Explanation("source", summary, f"Correct {crash[0]}:{crash[1]}, or what leads up to it.", (Cause(*crash),))


def _crash_in_source(copy: WorkingCopy, target: Result) -> Line | None:
    """Where the source raised an error that it did not mean to."""
    inside = [(path, line) for path, line in target.frames if not copy.in_test(path, line)]
    if not inside or inside[-1] != target.frames[-1] or target.hung or target.kind == "AssertionError":
        return None
    lines = (source.line(line) for path, line in inside if (source := copy.source(path)))
    return None if any(map(_STARTS_RAISING.search, lines)) and not target.is_broken_code else inside[-1]


def _is_deliberate(copy: WorkingCopy, failure: Failure, target: Result, guilty: list[Part], blame: Blame) -> bool:
    pieces = [(part.source, part.undo) for part in guilty if part.source]
    if len(pieces) < len(guilty):
        # Settings and data, unlike code, are never refactored.
        return True
    if all(not undo.lines and _only_debugs(source, undo) for source, undo in pieces):
        return False
    if _CHANGED_INTERFACE.search(target.headline) and all(copy.in_test(*place) for place in target.frames):
        return True
    own = _difference(guilty)
    # Code that was moved out to a new function or constant is still part of the change.
    named = [part for part in blame.parts if part not in guilty and own.gained.keys() & _definitions(part)]
    change, around = _difference([*guilty, *named]), _difference(guilty + named, whole_hunks=True)
    rewrites = change.rewritten >= _REWRITE or (around.rewritten >= 2 * _REWRITE and not change.only_adds)
    if not rewrites or change.new_values or own.is_data:
        return True
    return _title_asks(copy, target) or _own_tests_ask(copy, failure, guilty, blame)


def _difference(parts: Sequence[Part], whole_hunks: bool = False) -> Difference:
    pieces = list(dict.fromkeys((part.source, part.hunk if whole_hunks else part.undo) for part in parts))
    old = "\n".join(line for _, undo in pieces for line in undo.lines)
    new = "\n".join(_written(source, undo) for source, undo in pieces if source)
    return Difference(old, new, next((part.source for part in parts if part.source), Source("", b"")).language)


def _written(source: Source, undo: Edit) -> str:
    """The lines that the branch wrote, less its docstrings."""
    statements = ((line, source.syntax.statement(line)) for line in range(undo.first, undo.stop))
    return "\n".join(source.line(line) for line, statement in statements if not (statement and statement.is_docstring))


def _only_debugs(source: Source, undo: Edit) -> bool:
    """A `print` that was left behind, as opposed to one with something to say."""
    code = _written(source, undo)
    prints = partial(re.match, source.language.debugging)
    texts = " ".join(token for token in spelling(code, source.language) if is_literal(token) and '"' in token)
    # Where the same function prints already, that is its job.
    function = source.syntax.function(undo.first)
    others = sum(map(bool, map(prints, text(function).splitlines()))) > sum(map(bool, map(prints, code.splitlines())))
    says = not _FOR_DEBUGGING.search(texts) and (others or re.search(r"[^\W\d]{2}", texts))
    return not says and all(prints(line) for line in code.splitlines() if line.strip())


def _definitions(part: Part) -> set[str]:
    code = _written(part.source, part.undo) if part.source else ""
    return {a or b for a, b in re.findall(r"(?m)^(?:const )?(\w+) *[:=]|\b(?:def|function|func|fn) (\w+)", code)}


def _title_asks(copy: WorkingCopy, target: Result) -> bool:
    """Whether a commit's title names what the result now holds."""
    sides = [values([f'"{side}"']) for side in target.compared]
    news = sides[0] - sides[1] if len(sides) == 2 else set()
    return not {word for word in news if len(word) > 3 or word.isdigit()}.isdisjoint(
        re.findall(r"\w+", copy.branch.titles)
    )


def _own_tests_ask(copy: WorkingCopy, failure: Failure, guilty: list[Part], blame: Blame) -> bool:
    """Whether tests that the branch touched need these very lines for their results, as no refactoring's would."""
    touched = tuple(f"/{path}" for path in copy.branch.paths if copy.is_test(path))
    tests = [test for test in failure.baseline.passed if any(path.endswith(f"/{file_of(test)}") for path in touched)]
    tests.sort(
        key=lambda test: not any((part.path, part.undo.first) in failure.passing.get(test, ()) for part in guilty)
    )
    run = blame.run_without(guilty, tests[:_MOST_OWN_TESTS]) if tests else None
    return bool(run and any(run.results[test].kind in ("AssertionError", "Failed") for test in run.failed))


def _both_values_written(copy: WorkingCopy, failure: Failure, target: Result, parts: list[Part]) -> Explanation | None:
    """The branch wrote a value in the source and another in the test, and the failure is that they differ."""
    involved = code_involved(copy, target, failure.import_lines)
    statements = {place for place in involved if copy.in_test(*place)}
    tests = [
        (source, hunk)
        for path in {path for path, _ in statements}
        if (source := copy.source(path))
        for hunk in copy.branch.hunks(source)
    ]
    theirs = dict(_literals(tests, statements))
    ours = dict(_literals(((part.source, part.undo) for part in parts if part.source), involved.keys()))
    for (our, here), (their, there) in product(ours.items(), theirs.items()):
        disagree = {our, their} == set(target.compared) or (
            len(our) > 3 and ratio(our.lower(), their.lower()) >= _SAME_WORD
        )
        if disagree and their not in ours and our not in theirs and "{" not in our and our not in their:
            summary = (
                f"This branch wrote {our!r} at {here.path}:{here.line} and {their!r} at {there.path}:{there.line}, "
                f"and {failure.shown(target.test)} fails because they differ."
            )
            return Explanation(
                "either", summary, "Decide which of the two is right, and change the other.", (here, there)
            )
    return None


def _literals(hunks: Iterable[tuple[Source, Edit]], statements: Iterable[Line]) -> Iterator[tuple[str, Cause]]:
    """Those that these hunks brought into these statements, without their quotes."""
    for source, undo in hunks:
        old = set(spelling("\n".join(undo.lines), source.language))
        for line in range(undo.first, undo.stop):
            statement = source.syntax.statement(line)
            if (source.path, statement.first if statement else line) in statements:
                tokens = (token for token in spelling(source.line(line), source.language) if token not in old)
                yield from ((token.strip("\"'`"), Cause(source.path, line)) for token in tokens if values([token]))
