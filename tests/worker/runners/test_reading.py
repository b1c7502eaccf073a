"""What is made of other tools' output and reports."""

import pytest

from worker.contract.results import COMMAND, COMPILE_ERROR, Result
from worker.runners.junit import LARGEST_REPORT, RefusedReport, read_junit
from worker.runners.traces import Paths, diagnosed

FILES = ["app/src/main/java/shop/Ages.java", "app/ages.go", "app/src/lib.rs", "app/ages.ts", "app/ages.js", "app/a.py"]


def read(output):
    return diagnosed(Result(COMMAND, "failed"), output, Paths([*FILES, "other/ages.go"], "app"))


@pytest.mark.parametrize(
    ("output", "file"),
    [
        ("[ERROR] /my work/app/src/main/java/shop/Ages.java:[7,17] cannot find symbol", 0),
        ("src/main/java/shop/Ages.java:7: error: ';' expected\n    count++\n           ^", 0),
        ("# example.com/shop\n./ages.go:7:3: undefined: coumt", 1),
        ("warning: unused\n --> src/lib.rs:2:1\n\nerror[E0425]: cannot find value\n --> src/lib.rs:7:5\n  |", 2),
        ("\x1b[96mages.ts\x1b[0m:7:10 - error TS2304: Cannot find name 'coumt'.", 3),
        ("ages.ts(7,10): error TS2304: Cannot find name 'coumt'.\r\n", 3),
        ("/work/app/ages.js\n  7:10  error  'coumt' is not defined  no-undef\n", 4),
        ("file:///work/app/ages.js:7\n  if (age > 18 {\n               ^\n\nSyntaxError: Unexpected token '{'", 4),
        ('a.py:2: note: defined here\na.py:7: error: Name "coumt" is not defined  [name-defined]', 5),
    ],
)
def test_a_complaint_points_at_its_line(output, file):
    result = read(output)
    assert (result.kind, result.frames) == (COMPILE_ERROR, ((FILES[file], 7),))


@pytest.mark.parametrize(
    ("output", "kind", "file"),
    [
        (
            "src/main/java/shop/Ages.java:3: warning: no comment\n"
            "java.lang.NullPointerException\n\tat shop.Ages.adults(Ages.java:7)\n\tat shop.Ages.main(Ages.java:2)",
            "NullPointerException",
            0,
        ),
        ("panic: index out of range\n\ngoroutine 1:\n\t/w/app/ages.go:7 +0x1d\n\t/w/app/ages.go:2 +0x2", "Panic", 1),
        ("TypeError: no\n    at adults (/w/app/ages.js:7:3)\n    at /w/app/ages.js:2:1", "TypeError", 4),
        ('Traceback:\n  File "/w/app/a.py", line 2\n  File "/w/app/a.py", line 7\nKeyError: 1', "KeyError", 5),
    ],
)
def test_a_trace_ends_where_the_error_was_raised(output, kind, file):
    result = read(output + "\n    at /w/app/node_modules/x/ages.js:9:1")
    assert (result.kind, result.frames) == (kind, ((FILES[file], 2), (FILES[file], 7)))


def test_nested_suites_and_every_outcome_are_read_from_junit():
    report = """\ufeff<testsuites><testsuite name="outer" file="a.js"><testsuite name="é">
    <testcase name="bad" time="1,200.5"><error message="boom">at a.js:3</error></testcase>
    <testcase name="retried"><flakyFailure/></testcase><testcase name="off"><skipped/></testcase>
    </testsuite></testsuite></testsuites>"""
    bad, retried, off = read_junit(report.encode())
    assert (bad.holder, bad.file, bad.seconds, bad.text) == ("é", "a.js", 1200.5, "boom\nat a.js:3")
    assert [case.status for case in (bad, retried, off)] == ["failed", "passed", "skipped"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_report_with_entities_is_refused(encoding):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(RefusedReport, match="entities"):
        read_junit(f'<!DOCTYPE t [<!ENTITY e0 "ha">{entities}]><testsuite name="&e9;"/>'.encode(encoding))


def test_an_oversized_or_broken_report_is_refused():
    with pytest.raises(RefusedReport, match="larger than 8 MB"):
        read_junit(b"<testsuite/>" + b" " * LARGEST_REPORT)
    with pytest.raises(RefusedReport, match="not well-formed"):
        read_junit(b"<testsuite")
