"""Step 2: ranks the lines that may be at fault. Each kind of evidence multiplies a line's odds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from index.tokens import tokenize
from worker.clues import Clues, words
from worker.reproduce import Failure
from worker.runners.results import Line
from worker.source import Source
from worker.syntax import Statement, ancestors, first_line, last_line, text
from worker.workspace import Workspace

_MOST_SITES = 400
_NOTHING_TO_CHANGE = re.compile(r"\s*((else|try|finally)\s*:|[)\]},:\s]*)\s*(#.*)?$")
DEBUGGING = re.compile(r"\s*(p?print\(|breakpoint\(|(import \w*pdb; )?\w*pdb\.set_trace\()")

Evidence = tuple[float, str]
"""Log odds, and a reason to show if there is one."""


@dataclass(frozen=True, eq=False)
class Site:
    source: Source
    line: int
    probability: float
    reasons: tuple[str, ...]
    in_test_run: bool
    """Whether a failing test runs the line itself, as opposed to an import before it."""

    @property
    def code(self) -> str:
        return self.source.line(self.line).strip()

    @property
    def statement(self) -> Statement | None:
        return self.source.syntax.statement(self.line)


def locate(workspace: Workspace, failure: Failure, clues: Clues) -> list[Site]:
    coverage = _Coverage(workspace, failure)
    evidence = _pointed_at(workspace) or _weigh(workspace, failure, clues, coverage)
    scores = {place: sum(odds for odds, _ in found) for place, found in evidence.items()}
    ranked = sorted(scores, key=lambda place: (-scores[place], place))[:_MOST_SITES]
    total = sum(math.exp(scores[place]) for place in ranked)
    return [
        Site(
            source,
            line,
            math.exp(scores[path, line]) / total,
            tuple(reason for _, reason in sorted(evidence[path, line], reverse=True) if reason),
            (path, line) in coverage.failing or not failure.targets,
        )
        for path, line in ranked
        if (source := workspace.source(path))
    ]


def _pointed_at(workspace: Workspace) -> dict[Line, list[Evidence]]:
    at = workspace.request.at
    lines = range(at.line, (at.last_line or at.line) + 1) if at else ()
    return {(at.path, line): [(0.0, "pointed at")] for line in lines if at}


class _Coverage:
    """How many traced tests run each line. A statement's lines count together."""

    def __init__(self, workspace: Workspace, failure: Failure) -> None:
        self._workspace = workspace
        traced = [target for target in failure.targets if target.lines]
        self.failures = len(traced)
        self.failing = Counter(
            place for target in traced if not target.collector for place in self.spread(target.lines)
        )
        self.imported = self.spread((*failure.import_lines, *(p for t in traced if t.collector for p in t.lines)))
        self._passing = Counter(place for lines in failure.passing.values() for place in lines)

    def spread(self, places: tuple[Line, ...]) -> set[Line]:
        found = set()
        for path, line in places:
            if source := self._workspace.editable(path):
                statement = source.syntax.statement(line)
                found |= {(path, number) for number in (statement.lines if statement else (line,))}
        return found

    def evidence(self, source: Source, line: int) -> Evidence:
        statement = source.syntax.statement(line)
        failed = self.failing[source.path, line]
        passed = max(self._passing[source.path, number] for number in (statement.lines if statement else (line,)))
        ochiai = failed / math.sqrt(self.failures * (failed + passed))
        # One edit has to repair every failing test, so a line that some of them never run is unlikely twice over.
        odds = 1.2 * math.log(ochiai) + 2 * math.log(failed / self.failures)
        return odds, f"run by {failed} failing and {passed} passing test{'s' * (passed != 1)}"


def _weigh(workspace: Workspace, failure: Failure, clues: Clues, coverage: _Coverage) -> dict[Line, list[Evidence]]:
    hints: dict[Line, list[Evidence]] = defaultdict(list)
    for place, found in (*_traceback(workspace, failure), *_diff(workspace)):
        hints[place].append(found)
    evidence: dict[Line, list[Evidence]] = {}
    for path, line in coverage.failing:
        if source := workspace.editable(path):
            evidence[path, line] = [coverage.evidence(source, line)]
    floor = min((found[0][0] for found in evidence.values()), default=0.0)
    for place, found in list(_definitions(workspace, evidence, coverage.imported)):
        evidence.setdefault(place, [found])
    for place in coverage.imported:
        statement = (source := workspace.editable(place[0])) and source.syntax.statement(place[1])
        if place in hints or (statement and statement.function):
            evidence.setdefault(place, [(floor - 1.5, "runs on import")])
    raised = {place for target in failure.targets for place in target.frames}
    for place in raised if coverage.failing else hints:
        evidence.setdefault(place, [(floor - 1.5, "")])
    if not coverage.failures and not evidence:
        evidence = {place: [] for place in _named_functions(workspace, clues)}

    kept = {place: found for place, found in evidence.items() if place in raised or _changeable(workspace, *place)}
    kept = {place: found + hints.get(place, []) for place, found in kept.items() if workspace.editable(place[0])}
    for place, found in (*_names(workspace, clues, list(kept)), *_wrong_text(workspace, clues, list(kept))):
        kept[place].append(found)
    for (path, line), reasons in kept.items():
        if source := workspace.source(path):
            reasons.append((_intricacy(source.line(line)), ""))
    return kept


def _intricacy(code: str) -> float:
    """A long line, or a condition, has more ways to be wrong."""
    tokens = [token.text for token in tokenize(code)]
    return 0.5 * math.log(min(len(tokens) + 1, 20) / 8) + 0.4 * bool({"if", "elif", "while"}.intersection(tokens))


def _changeable(workspace: Workspace, path: str, line: int) -> bool:
    source = workspace.editable(path)
    if not source or _NOTHING_TO_CHANGE.match(source.line(line)):
        return False
    statement = source.syntax.statement(line)
    return not statement or not (statement.is_docstring or statement.node.type == "assert_statement")


def _traceback(workspace: Workspace, failure: Failure) -> Iterator[tuple[Line, Evidence]]:
    best: dict[Line, Evidence] = {}
    for target in failure.targets:
        frames = [frame for frame in reversed(target.frames) if workspace.editable(frame[0])]
        for depth, (path, line) in enumerate(dict.fromkeys(frames)):
            source = workspace.editable(path)
            assert source
            function, statement = source.syntax.function(line), source.syntax.statement(line)
            # Where a hanging test happens to be stopped says little about which line is wrong.
            odds = 0.0 if target.hung else max(2.2 - 0.7 * depth, 0.7)
            around = range(first_line(function), last_line(function) + 1) if function else range(line - 2, line)
            marks = dict.fromkeys(around, (odds / 2, ""))
            for block in ancestors(statement.node, "try_statement") if statement and not target.hung else ():
                handlers = (first_line(part) for part in block.named_children if part.type == "except_clause")
                marks |= dict.fromkeys(handlers, (odds, "does not catch the error"))
            marks |= dict.fromkeys(statement.lines if statement else (), (odds * 0.8, "in the traceback"))
            for number, mark in (marks | {line: (odds, "in the traceback")}).items():
                best[path, number] = max(mark, best.get((path, number), mark))
    yield from best.items()


def _diff(workspace: Workspace) -> Iterator[tuple[Line, Evidence]]:
    for path in (*workspace.branch.on_base, *workspace.branch.added):
        if not (source := workspace.editable(path)):
            continue
        changed, near = set(), set()
        for hunk in workspace.branch.hunks(source):
            changed |= set(range(hunk.first, hunk.stop)) or {hunk.first - 1, hunk.first}
            if function := source.syntax.function(hunk.first):
                near |= set(range(first_line(function), last_line(function) + 1))
        yield from (((path, line), (2.8, "changed on this branch")) for line in changed)
        printing = (line for line in changed if DEBUGGING.match(source.line(line)))
        yield from (((path, line), (1.0, "looks like debugging")) for line in printing)
        yield from (((path, line), (1.3, "")) for line in near - changed)


def _definitions(
    workspace: Workspace, covered: dict[Line, list[Evidence]], imported: set[Line]
) -> Iterator[tuple[Line, Evidence]]:
    """Signatures of the functions that ran, and constants that the covered lines use."""
    uses: dict[str, float] = {}
    signatures: dict[Line, float] = {}
    for (path, line), ((odds, _),) in covered.items():
        source = workspace.editable(path)
        assert source
        for token in tokenize(source.line(line)):
            uses[token.text] = max(odds, uses.get(token.text, odds))
        if function := source.syntax.function(line):
            place = (path, first_line(function))
            signatures[place] = max(odds, signatures.get(place, odds))
    for (path, line), odds in signatures.items():
        header = (source := workspace.editable(path)) and source.syntax.statement(line)
        yield from (((path, number), (odds - 1.2, "")) for number in (header.lines if header else ()))
    for path, line in imported:
        statement = (source := workspace.editable(path)) and source.syntax.statement(line)
        assigned = statement and not statement.function and statement.node.named_children[:1]
        name = text(assigned[0].child_by_field_name("left")) if assigned else ""
        if statement and name in uses:
            yield (path, line), (uses[name] - 0.7 - 0.5 * math.log(len(statement.lines)), f"defines {name}")


def _named_functions(workspace: Workspace, clues: Clues) -> Iterator[Line]:
    """Without coverage or a traceback: the functions that the test, the error or the request names."""
    names = clues.test_names | clues.error_names | clues.intent_tokens
    for path in sorted(workspace.snapshot.files):
        workspace.check()
        source = workspace.editable(path)
        if source and names.intersection(re.findall(r"def (\w+)", "\n".join(source.lines))):
            for node in (node for name in names for node in source.syntax.definitions.get(name, ())):
                yield from ((path, line) for line in range(first_line(node), last_line(node) + 1))


def _wrong_text(workspace: Workspace, clues: Clues, places: list[Line]) -> Iterator[tuple[Line, Evidence]]:
    """Rewards lines that hold a stretch of text in which the two sides of the failed comparison differ."""
    lines = {place: source.line(place[1]) for place in places if (source := workspace.source(place[0]))}
    best: dict[Line, float] = {}
    for was in {was for pairs in clues.rewordings for was, _ in pairs if len(was.strip()) >= 5}:
        holders = [place for place, line in lines.items() if was in line]
        for place in holders:
            best[place] = max(best.get(place, 0), min(len(was) / 4, 3) / math.sqrt(len(holders)))
    yield from ((place, (odds, "holds the text that differs")) for place, odds in best.items())


def _names(workspace: Workspace, clues: Clues, places: list[Line]) -> Iterator[tuple[Line, Evidence]]:
    """Rewards names that the line, or what holds it, shares with the error and the test. Rare ones count most."""
    own: dict[Line, set[str]] = {}
    holders: dict[Line, set[str]] = {}
    for path, line in places:
        source = workspace.editable(path)
        assert source
        own[path, line] = set(re.findall(r"[^\W\d]\w+", source.line(line).partition(" #")[0]))
        statement = source.syntax.statement(line)
        outer = ancestors(statement.node, "function_definition", "class_definition") if statement else ()
        holders[path, line] = {text(node.child_by_field_name("name")) for node in outer}
    parts = {place: words(" ".join([place[0].rpartition("/")[2], *own[place], *holders[place]])) for place in places}
    counts = Counter(name for place in places for name in {*own[place], *holders[place], *parts[place]})

    def rarity(names: set[str] | frozenset[str]) -> float:
        shares = [math.log((len(places) + 1) / counts[name]) / math.log(len(places) + 30) for name in names]
        return 1 - math.prod(1 - 0.8 * share for share in shares)

    for place in places:
        for names, odds, reason in (
            (own[place] & clues.error_names, 1.2, "shares a name with the error"),
            (own[place] & clues.intent_tokens, 2.0, "shares a name with the request"),
            (own[place] & clues.test_names, 0.6, ""),
            (holders[place] & (clues.test_names | clues.error_names | clues.intent_tokens), 1.2, ""),
            (parts[place] & clues.title_words, 1.6, ""),
        ):
            if names:
                yield place, (odds * rarity(names), reason)
