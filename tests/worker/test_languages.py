"""One set of queries, edits and guards serves every language."""

import random
from types import SimpleNamespace

import pytest

from index.parsing.source import Edit, Source
from index.parsing.syntax import text
from tests import toolchains
from worker.choose.features import Survivor, survivor_features
from worker.contract.candidate import Candidate
from worker.contract.clues import Clues
from worker.contract.failure import Failure
from worker.contract.outcome import Behaviour
from worker.contract.report import Origin
from worker.contract.results import COMMAND, COMPILE_ERROR, Result, Run
from worker.contract.site import Site
from worker.propose.crashes import missing_checks
from worker.propose.edits.diagnostics import follow_compiler
from worker.propose.edits.expressions import rewrite_expressions
from worker.propose.edits.scope import survey
from worker.propose.edits.statements import edit_statements
from worker.validate.guards import hides_the_failure, spoils_the_code

PROGRAMS = {
    "src/main/java/shop/Ages.java": toolchains.JAVA,
    "ages.js": toolchains.JAVASCRIPT,
    "ages.ts": toolchains.TYPESCRIPT,
    "ages/ages.go": toolchains.GO,
    "src/lib.rs": toolchains.RUST,
}
NOTHING = frozenset()
CLUES = SimpleNamespace(
    intent="", intent_tokens=NOTHING, error_names=NOTHING, test_names=NOTHING, test_literals=NOTHING
)


def site_at(source, words):
    return Site(source, next(n for n, line in enumerate(source.lines, 1) if words in line), 1, (), True)


def around(site):
    return survey(SimpleNamespace(sources_read=lambda: [site.source]), site, CLUES)


def built_in(site):
    families = (*rewrite_expressions(site, around(site)), *edit_statements(site, around(site)))
    return [edit for _, edits in families for edit, _ in edits]


@pytest.mark.parametrize("path", PROGRAMS)
@pytest.mark.parametrize("saved", [str, lambda code: "\ufeff" + code.replace("\n", "\r\n")])
def test_every_grammar_answers_in_the_same_terms(path, saved):
    site = site_at(Source(path, saved(PROGRAMS[path][path]).encode()), "age > 18")
    syntax = site.source.syntax
    assert (site.statement.node.type, list(site.statement.lines)) == ("if_statement", [site.line])
    assert text(site.statement.node.child_by_field_name("condition")) == "age > 18"
    assert [syntax.function(site.line)] == syntax.definitions["Adults" if path.endswith(".go") else "adults"]
    assert [syntax.changeable(site.line + step) for step in range(3)] == [True, True, False]
    assert around(site).variables.keys() == {"ages", "age", "count"}
    assert any(edit.lines[:1] == (site.source.line(site.line).replace(">", ">="),) for edit in built_in(site))


@pytest.mark.parametrize("path", PROGRAMS)
def test_built_in_edits_are_written_in_the_files_own_language(path):
    source = Source(path, PROGRAMS[path][path].encode())
    edits = built_in(site_at(source, "age > 18"))
    assert any("continue" in line for edit in edits for line in edit.lines)
    assert sum(Source(path, source.apply([edit])).syntax.root.has_error for edit in edits) < len(edits) / 10


@pytest.mark.parametrize("path", PROGRAMS)
def test_damaged_code_never_breaks_the_edits(path):
    code, chance = PROGRAMS[path][path], random.Random(path)
    for _ in range(12):
        start = chance.randrange(len(code))
        source = Source(path, (code[:start] + chance.choice('é({"') + code[start + chance.randrange(9) :]).encode())
        for line in range(1, len(source.lines) + 1):
            assert all(edit.first <= edit.stop for edit in built_in(Site(source, line, 1, (), True)))


@pytest.mark.parametrize(
    ("path", "right", "wrong"),
    [
        ("src/main/java/shop/Ages.java", "count++;", "count++"),
        ("ages.js", "(age > 18)", "(age > 18"),
        ("ages/ages.go", "count++\n\t\t}", "count++"),
    ],
)
def test_broken_syntax_is_mended(path, right, wrong):
    source = Source(path, PROGRAMS[path][path].replace(right, wrong).encode())
    site = site_at(source, wrong)
    target = Result(COMMAND, "failed", kind=COMPILE_ERROR, frames=((path, site.line),))
    best, _ = max(follow_compiler(site, around(site), target), key=lambda pair: pair[1])
    assert source.apply([best]).decode() == PROGRAMS[path][path]


@pytest.mark.parametrize(
    ("path", "old", "new", "hides"),
    [
        ("a.py", "size: int = name", "size: int = name  # type: ignore", True),
        ("a.py", "size: int = name", "size: int = cast(int, name)", True),
        ("a.py", "size: int = name", "size: Any = name", True),
        ("a.py", "size: int = name", "size = name", True),
        ("a.py", "size: int = name", "", True),
        ("a.py", "size: int = name", "size: int = len(name)", False),
        ("a.ts", "const size: number = name;", "const size: number = name as any;", True),
        ("a.ts", "const size = name.length;", "const size = name!.length;", True),
        ("a.js", "use(name);", "try { use(name); } catch (e) {}", True),
        ("a.js", 'throw new Error("no");', "return;", True),
        ("a.go", "var size, err = read()", "var size, _ = read()", True),
        ("a.rs", "fn f() { assert!(a); }", "fn f() { assert!(a); b(); }", False),
        ("a.rs", "#[test] fn f() { g(1); }", "#[test] fn f() { g(2); }", True),
    ],
)
def test_silencing_a_checker_or_an_error_is_no_fix(path, old, new, hides):
    source = Source(path, old.encode())
    candidate = Candidate(Site(source, 1, 1, (), True), (source.rewrite(1, new),), 1, Origin("search", ""))
    failure = Failure(Run(), (Result(COMMAND, "failed", kind=COMPILE_ERROR, message="incompatible types"),))
    assert hides_the_failure(candidate, failure, CLUES) == hides


@pytest.mark.parametrize(
    ("handler", "hides"),
    [
        (("except KeyError:", "    raise Missing(key)"), False),
        (("except StopIteration:", "    return"), False),
        (("except KeyError:", "    return"), True),
        (("finally:", "    return"), True),
    ],
)
def test_a_new_handler_may_only_raise_or_end_an_iteration(handler, hides):
    source = Source("a.py", b"use(key)\n")
    edit = Edit(1, 2, ("try:", "    use(key)", *handler))
    candidate = Candidate(Site(source, 1, 1, (), True), (edit,), 1, Origin("search", ""))
    assert hides_the_failure(candidate, Failure(Run()), CLUES) == hides


STORE = """class Store {
    List<String> names(Map<String, Integer> stock, Map<String, Integer> sold, String name) {
        Deque<String> waiting = new ArrayDeque<>();
        if (name.length() == 0) {
            return new ArrayList<>();
        }
        stock.put(name, sold.get(name.trim()) + 1);
        return List.copyOf(waiting);
    }
}
"""


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("== 0", "if (name.length() <= 1) {"),
        ("return new", "return new ArrayList<>(Arrays.asList(name));"),
        ("stock.put", "sold.put(name.trim(), sold.get(name.trim()) + 1);"),
        ("stock.put", "waiting.push(name);"),
    ],
)
def test_java_says_with_calls_what_python_says_with_brackets(words, wanted):
    edits = built_in(site_at(Source("Store.java", STORE.encode()), words))
    assert wanted in {line.strip() for edit in edits for line in edit.lines}


@pytest.mark.parametrize(
    ("line", "new", "spoils"),
    [
        (3, "if (a.length > 1) return false;", True),
        (3, "if (a.length > 2) return true;", False),
        (3, "if (a.length > 1, b) return true;", True),
        (2, "a[0] = a[0];", True),
        (2, "b[a] = a[b];", True),
        (2, "a[b] = a[b + 1];", False),
        (2, "a.length;", True),
        (2, "a[0] = a[1], b = 2;", False),
    ],
)
def test_a_statement_that_makes_no_difference_is_refused_without_braces_too(line, new, spoils):
    source = Source("a.js", b"function f(a, b) {\n  a[0] = b;\n  if (a.length > 1) return true;\n  return false\n}\n")
    candidate = Candidate(Site(source, line, 1, (), True), (source.rewrite(line, new),), 1, Origin("search", ""))
    assert spoils_the_code(candidate) == spoils


@pytest.mark.parametrize(
    ("message", "wanted"),
    [
        ('NullPointerException: Cannot invoke "Map.get(Object)" because "sold" is null', "sold == null"),
        ("NoSuchElementException: ", "sold.isEmpty() sold.length == 0"),
        ("AssertionError: expected:<1> but was:<2>", ""),
    ],
)
def test_a_crash_names_the_check_that_is_missing(message, wanted):
    site = site_at(Source("Store.java", STORE.encode()), "stock.put")
    target = Result("StoreTest.java::names", "failed", message=message, frames=(("Store.java", site.line),))
    assert " ".join(check for check in missing_checks(site, target)[::2] if "sold" in check) == wanted
    assert "stock == null" not in missing_checks(site, target)


@pytest.mark.parametrize(("new", "idle"), [("return ages;", True), ("return count + 1;", False)])
def test_returning_the_input_leaves_the_functions_work_idle(new, idle):
    site = site_at(Source("ages.js", PROGRAMS["ages.js"]["ages.js"].encode()), "return count")
    candidate = Candidate(site, (site.source.rewrite(site.line, new),), 1, Origin("search", ""))
    clues = Clues("", "", "", *[NOTHING] * 5)
    failure = Failure(Run(), (Result("ages.test.js::adults", "failed"),))
    features = survivor_features(
        Survivor([candidate], Behaviour()), 0.01, failure, clues, SimpleNamespace(stated=False)
    )
    assert ("leaves_idle" in features) == idle
