"""Our own parsers, on text made of the pieces that they look for. None may raise, and each keeps its promise."""

import json
from collections import Counter
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.github.evidence import Locator, named_in_archive, of_log
from bot.reviews.commands import LONGEST_HINT, command_in, without_commands
from bot.reviews.edits import edits_between, replay
from index.diffs import parse_diff
from index.errors import SargamError
from index.languages import LANGUAGES
from index.parsing.source import Edit, Source
from index.tokens import tokenize
from worker.contract.patch import Change
from worker.contract.project import RepositorySettings
from worker.contract.remark import read_remark
from worker.contract.results import Result
from worker.runners.junit import RefusedReport, read_junit
from worker.runners.traces import Paths, diagnosed
from worker.runners.wire import gather

fuzz = settings(derandomize=True, max_examples=300, deadline=None, database=None)
ANYWHERE = [" ", "\n", "\r\n", "\r", "\t", "\0", "é", "٣", "²", "\ufeff", "\u2028", "9" * 30, "0", "12", ":", "-", "."]
FILES = ["pkg/a.py", "tests/test_a.py", "src/main/java/p/A.java", "a.go", "-rf.py"]


def made_of(pieces):
    words = st.sampled_from([*pieces.split("|"), *ANYWHERE])
    return st.lists(words | words | st.text(max_size=2), max_size=25).map("".join)


def encoded(texts):
    return st.builds(bytes.__add__, texts.map(str.encode), st.binary(max_size=3))


COMMENTS = made_of("/sargam |/SARGAM|fix |apply|stop|a.py:|`|```|> |<code>|</code>|    |rename | to |use |s/|(|)|->|'")
OUTPUT = made_of(
    'FAILED |ERROR |FAIL: |::test|[|]| (|)|File "|", line |Traceback|Error: |at p.A.f(A.java:|--> |panic: |expected '
    "|got |, want |\x1b[31m|2026-01-02T03:04:05Z |1 failed in 2s|--- FAIL: |../|/|" + "|".join(FILES)
)


@fuzz
@given(COMMENTS)
def test_commands(body):
    if command := command_in(body):
        assert len(command.hint) <= LONGEST_HINT and (not command.at or command.at.path in body.replace("\0", "\ufffd"))
    assert "\n" not in without_commands(body)
    assert command_in("\n".join(f"> {line}" for line in body.splitlines())) is None


@fuzz
@given(COMMENTS)
def test_review_remarks(body):
    remark = read_remark(body)
    assert all(remark.terms) and all(old and new for old, new in remark.replacements)


@fuzz
@given(encoded(OUTPUT))
def test_ci_logs(log):
    for name in of_log("test", log).tests:
        node = Locator(FILES).node(name, ".")
        assert node is None or node.partition("::")[0] in FILES[:-1]
    assert not list(named_in_archive(b"PK\x03\x04" + log + b"PK\x05\x06" + log))


@fuzz
@given(OUTPUT)
def test_tracebacks_and_compiler_messages(output):
    result = diagnosed(Result("tests/test_a.py::test", "failed"), output, Paths(FILES, "."))
    assert result.kind and {path for path, _ in result.frames} <= set(FILES)


@fuzz
@given(made_of('<testcase |<testsuite |name="t" |time="|1,0|" |>|/>|</testcase>|<failure/>|<skipped/>|&amp;|&x;'))
def test_junit_reports(inner):
    with suppress(RefusedReport):
        assert all(case.seconds >= 0 for case in read_junit(f"<testsuites>{inner}</testsuites>".encode()))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["failed", "t", "../x", "", "hung"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["folder", "test", "x"]), inner),
    max_leaves=5,
)


def objects(keys, **required):
    return st.fixed_dictionaries(required, optional=dict.fromkeys(keys.split(), VALUES))


EVENTS = objects("test lines verdict status samples", event=st.sampled_from(["start", "collected", "samples", "end"]))
RESULTS = objects("kind", event=st.just("result"), test=st.just("t"), status=st.just("failed"), seconds=VALUES)


@fuzz
@given(st.lists(EVENTS | RESULTS, max_size=4))
def test_what_the_sandbox_reports(events):
    run = gather(iter(events))
    assert set(run.passed).isdisjoint(run.failed)
    assert all(0 <= result.seconds < 10**7 for result in run.results.values())


@fuzz
@given(objects("test setup budget protected variables projects triggers python services checks format jobs"))
def test_repository_settings(values):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(inner)}" for key, inner in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(toml, value))}]"
        return repr(value) if isinstance(value, float) else json.dumps(value)

    text = "\n".join(f"{key} = {toml(value)}" for key, value in values.items())
    with suppress(SargamError):
        own = RepositorySettings.read(lambda name: text.encode() if name.endswith("sargam.toml") else None)
        assert own.budget is None or 0 < own.budget < float("inf")
        assert all(".." not in project.folder.split("/") for project in own.projects)


DIFF_LINES = st.tuples(st.sampled_from("+- "), made_of('x = 1|y|def f():|    |"|(|@@ -1 +1 @@|diff --git a/b b/b|++ '))


@fuzz
@given(st.lists(DIFF_LINES, min_size=1, max_size=8), st.binary(max_size=3))
def test_gits_diffs(lines, raw):
    hunks = b"".join((sign.encode() + code.encode() + raw).replace(b"\n", b"") + b"\n" for sign, code in lines)
    diff = b"diff --git a/a.py b/a.py\nindex 1..2 100644\n--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n" + hunks
    for edit in parse_diff(diff[:-1], 3, lambda path: "", Counter()):
        assert edit.before != edit.after


@fuzz
@given(made_of("x|def |'|\"|'''|#|//|/*|*/|`|\\|(|f\"{|}|0x|1e|<<="), st.sampled_from(LANGUAGES))
def test_the_lexer(code, language):
    assert all(code[token.start : token.end] == token.text != "" for token in tokenize(code, language))


@fuzz
@given(
    encoded(made_of("x = 1|def f():|    |# coding: latin-1|# coding: rot13|# coding: utf-16|\f|\x85")),
    st.integers(0, 30),
)
def test_an_edit_changes_its_own_line_and_no_other_byte(content, number):
    source = Source.decode("a.py", content)
    if source and source.lines:
        line = number % len(source.lines) + 1
        assert source.apply([Edit(line, line + 1, (source.line(line),))]) == content
        edited = source.apply([Edit(line, line + 1, ("mark",))])
        assert edited.replace(b"mark", b"", 1) in {
            content[:a] + content[b:] for b in range(len(content) + 1) for a in range(b + 1)
        }


@fuzz
@given(*[st.lists(st.sampled_from([b"a\n", b"b\n", b"\n", b"a\r\n", b"c"]), max_size=8).map(b"".join)] * 2)
def test_a_fix_replayed_on_its_own_file_gives_its_own_bytes(before, after):
    assert bool(edits_between(before, after)) == (before != after)
    assert replay(Change("a.py", before, after), before).after == after
