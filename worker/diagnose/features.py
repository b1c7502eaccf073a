"""The features by which a line is ranked as the place of the fault."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

from index.git import GitError, git
from index.parsing.source import Source
from index.parsing.syntax import ancestors, first_line, last_line, text
from index.parsing.usage import lost_commas
from index.tokens import spelling
from worker.contract.clues import Clues, not_exported, words
from worker.contract.failure import Failure
from worker.contract.results import Line, file_of
from worker.diagnose.coverage import Coverage
from worker.ranking import Features
from worker.workspace.copy import WorkingCopy

Suspects = dict[Line, Features]

_Marks = Iterator[tuple[Line, str, float]]
_RECENT_COMMITS = 3
_REASONS = {
    "pointed_at": "pointed at",
    "beside": "next to what was pointed at",
    "changed": "changed on this branch",
    "frame": "in the traceback",
    "handler": "does not catch the error",
    "lacks_name": "its package lacks a name that the test needs",
    "lost_comma": "holds a string that may have lost its comma",
    "debugging": "looks like debugging",
    "wrong_text": "holds the text that differs",
    "maker": "returned the value that the test compares",
    "request_names": "shares a name with the request",
    "error_names": "shares a name with the error",
    "constant": "defines a name that the failing test uses",
    "on_import": "runs on import",
}


def reasons(source: Source, line: int, features: Features, coverage: Coverage) -> tuple[str, ...]:
    found = [reason for name, reason in _REASONS.items() if features.get(name)]
    if failed := coverage.failing[source.path, line]:
        passed = coverage.passing(source, line)
        found.append(f"run by {failed} failing and {passed} passing test{'s' * (passed != 1)}")
    return tuple(found)


def stated_hints(copy: WorkingCopy, failure: Failure) -> Suspects:
    """The lines that the error, the traceback or the branch's diff points at, whether or not a test ran them."""
    hints: Suspects = defaultdict(dict)
    for place, name, value in (*_traceback(copy, failure), *_diff(copy), *_packages(copy, failure)):
        hints[place][name] = max(value, hints[place].get(name, 0))
    return dict(hints)


def add_features(copy: WorkingCopy, failure: Failure, clues: Clues, coverage: Coverage, suspects: Suspects) -> None:
    sources = {place: source for place in suspects if (source := copy.source(place[0]))}
    for marks in (
        _names(sources, clues),
        _texts(sources, clues),
        _forms(sources, coverage),
        _functions(sources, failure, suspects),
        _recent(copy),
    ):
        for place, name, value in marks:
            if value and place in suspects:
                suspects[place][name] = max(value, suspects[place].get(name, value))


def _traceback(copy: WorkingCopy, failure: Failure) -> _Marks:
    # Where a hanging test happens to be stopped says little about which line is wrong.
    for target in failure.targets:
        frames = [
            (source, line)
            for path, line in dict.fromkeys(reversed(target.frames))
            if (source := copy.editable(path)) and not copy.in_test(path, line)
        ]
        for depth, (source, line) in enumerate(frames):
            path, function, statement = source.path, source.syntax.function(line), source.syntax.statement(line)
            nearness = 0.0 if target.hung else max(1 - depth / 3, 0.3)
            around = range(first_line(function), last_line(function) + 1) if function else range(line - 2, line + 1)
            yield from (((path, number), "frame_function", nearness) for number in around)
            yield from (((path, number), "frame", nearness * 0.6) for number in (statement.lines if statement else ()))
            yield (path, line), "frame", nearness
            if depth == 0 and re.search(r"\b(raise|throw)\b", source.line(line)):
                yield (path, line), "raises_on_purpose", 1
            for block in ancestors(statement.node, "try_statement") if statement else ():
                handlers = (first_line(part) for part in block.named_children if part.type == "except_clause")
                yield from (((path, number), "handler", nearness) for number in handlers)


def _packages(copy: WorkingCopy, failure: Failure) -> _Marks:
    """The first import of a package that does not offer a name."""
    for package in {found[0] for target in failure.targets[:3] if (found := not_exported(target.message))}:
        ending = f"/{package.replace('.', '/')}/__init__.py"
        for path in (path for path in copy.snapshot.files if f"/{path}".endswith(ending)):
            statements = source.syntax.statements if (source := copy.editable(path)) else ()
            imports = [each.first for each in statements if each.node.type == "import_from_statement"]
            yield from (((path, line), "lacks_name", 1) for line in imports[:1])


def _diff(copy: WorkingCopy) -> _Marks:
    for path in (*copy.branch.on_base, *copy.branch.added):
        if not (source := copy.editable(path)):
            continue
        for hunk in copy.branch.hunks(source):
            for line in range(hunk.first, hunk.stop) or (hunk.first - 1, hunk.first):
                yield (path, line), "changed", 1
                yield (path, line), "debugging", bool(re.match(source.language.debugging, source.line(line)))
            function = source.syntax.function(hunk.first)
            around = range(first_line(function), last_line(function) + 1) if function else range(0)
            yield from (((path, line), "changed_function", 1) for line in (*around, *range(hunk.first, hunk.stop)))


def _recent(copy: WorkingCopy) -> _Marks:
    """Without a branch to go by, the last few commits are the next best thing."""
    if copy.branch.stated:
        return
    with suppress(GitError):
        options = ("-U0", "--no-ext-diff", "--no-textconv", "--no-prefix", "--no-color", "--diff-filter=M")
        diff, path = git(copy.snapshot.checkout, "diff", *options, f"HEAD~{_RECENT_COMMITS}", "--"), ""
        for name, start, size in re.findall(r"^\+\+\+ (.+?)\t?$|^@@ \S+ \+(\d+),?(\d*)", diff, re.MULTILINE):
            path = name or path
            lines = range(int(start), int(start) + max(int(size or 1), 1)) if start else ()
            yield from (((path, line), "recent", 1) for line in lines)


def _forms(sources: dict[Line, Source], coverage: Coverage) -> _Marks:
    """A long line, or a condition, has more ways to be wrong."""
    for place, source in sources.items():
        path, line = place
        tokens, statement = spelling(source.line(line), source.language), source.syntax.statement(line)
        yield place, "length", math.log(min(len(tokens) + 1, 20) / 8)
        yield place, "condition", bool({"if", "elif", "while"}.intersection(tokens))
        yield place, "string", any(token.endswith('"') for token in tokens)
        if statement and line == statement.first:
            yield place, "lost_comma", max((chance for _, chance in lost_commas(statement)), default=0)
        yield place, "only_failing", place in coverage.failing and not coverage.passing(source, line)
        if statement and statement.node.type in ("if_statement", "elif_clause") and place in coverage.failing:
            body = statement.node.child_by_field_name("consequence")
            inside = first_line(body.named_children[0]) if body and body.named_children else line
            yield place, "branch_not_taken", (path, inside) not in coverage.failing
            if (path, inside) in coverage.failing:
                gain = coverage.ochiai(source, inside) / coverage.ochiai(source, line)
                yield place, "leads_to_suspect", math.log(max(gain, 1))


def _functions(sources: dict[Line, Source], failure: Failure, suspects: Suspects) -> _Marks:
    """What holds for a whole function: its most suspect line, its file, and its part in the failing run."""
    members: dict[Line, list[Line]] = defaultdict(list)
    for place, source in sources.items():
        function = source.syntax.function(place[1])
        members[place[0], first_line(function) if function else place[1]].append(place)
    holders = {place: group for group in members.values() for place in group}
    tested = words(" ".join(file_of(target.test).rpartition("/")[2] for target in failure.targets[:3]))
    for (path, _), group in members.items():
        best = max(suspects[place].get("ochiai", 0) for place in group)
        namesake = bool(words(path.rpartition("/")[2]) & tested)
        for place in group:
            yield place, "function_ochiai", best
            yield place, "tested_file", namesake
    for target in failure.targets[:3]:
        ran = [place for place in target.lines if place in sources]
        yield from ((place, "ran_late", 1 / (1 + steps / 10)) for steps, place in enumerate(reversed(ran)))
        for order, maker in enumerate(place for place in target.makers if place in holders):
            yield maker, "maker", 1 / (1 + order)
            yield from ((place, "maker_function", 1 / (1 + order)) for place in holders[maker])


def _texts(sources: dict[Line, Source], clues: Clues) -> _Marks:
    """Lines that hold a stretch in which the two sides of the comparison differ, or a word from the test's data."""
    lines = {place: source.line(place[1]) for place, source in sources.items()}
    for was in {was for pairs in clues.rewordings for was, _ in pairs if len(was.strip()) >= 5}:
        holders = [place for place, line in lines.items() if was in line]
        yield from ((place, "wrong_text", min(len(was) / 4, 3) / math.sqrt(len(holders))) for place in holders)
    data = words(" ".join(clues.test_literals))
    shared = {place: words(" ".join(re.findall(r"""["'].*["']""", line))) & data for place, line in lines.items()}
    counts = Counter(word for found in shared.values() for word in found)
    for place, found in shared.items():
        yield place, "test_data", min(sum(counts[word] ** -0.5 for word in found), 2)


def _names(sources: dict[Line, Source], clues: Clues) -> _Marks:
    """Names that the line, or what holds it, shares with the error and the test. Rare ones count most."""
    own: dict[Line, set[str]] = {}
    holders: dict[Line, set[str]] = {}
    for place, source in sources.items():
        own[place] = set(re.findall(r"[^\W\d]\w+", source.line(place[1]).partition(f" {source.language.comment}")[0]))
        statement = source.syntax.statement(place[1])
        outer = ancestors(statement.node, "function_definition", "class_definition") if statement else ()
        holders[place] = {text(node.child_by_field_name("name")) for node in outer}
    parts = {place: words(" ".join([place[0].rpartition("/")[2], *own[place], *holders[place]])) for place in sources}
    counts = Counter(name for place in sources for name in {*own[place], *holders[place], *parts[place]})

    def rarity(names: set[str] | frozenset[str]) -> float:
        shares = [math.log((len(sources) + 1) / counts[name]) / math.log(len(sources) + 30) for name in names]
        return 1 - math.prod(1 - 0.8 * share for share in shares)

    named = clues.test_names | clues.error_names | clues.intent_tokens
    for place in sources:
        yield place, "error_names", rarity(own[place] & clues.error_names)
        yield place, "request_names", rarity(own[place] & clues.intent_tokens)
        yield place, "test_names", rarity(own[place] & clues.test_names)
        yield place, "named_function", rarity(holders[place] & named)
        yield place, "title_words", rarity(parts[place] & clues.title_words)
