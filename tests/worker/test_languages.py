"""One set of queries, edits and guards serves every language."""

import random
from types import SimpleNamespace

import pytest

from index.parsing.source import Source
from index.parsing.syntax import text
from tests import toolchains
from worker.contract.results import Result
from worker.contract.site import Site
from worker.propose.crashes import missing_checks
from worker.propose.edits.expressions import rewrite_expressions
from worker.propose.edits.scope import survey
from worker.propose.edits.statements import edit_statements
from worker.propose.edits.syntax import mend_syntax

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
    best, _ = max(mend_syntax(site, [(path, site.line)]), key=lambda pair: pair[1])
    assert source.apply([best]).decode() == PROGRAMS[path][path]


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
        ("return new", "return new ArrayList<>(Arrays.asList(name));"),
        ("stock.put", "waiting.push(name);"),
    ],
)
def test_java_says_with_calls_what_python_says_with_brackets(words, wanted):
    edits = built_in(site_at(Source("Store.java", STORE.encode()), words))
    assert wanted in {line.strip() for edit in edits for line in edit.lines}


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
