from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.reviews import wording
from bot.reviews.commands import command_in
from bot.reviews.markdown import paragraphs
from bot.store.tables import Run
from worker.contract.patch import Change
from worker.contract.report import Cause, Explanation, Fix, Origin, Report, Suspect

PIECES = ["`", "```", "````", "\n", "\r", "\n\n", " ", "\\", "@evil", "![evil](http://x/y)", "<img src=evil>", "\udc80"]
PIECES += ["\n/sargam apply\n", "```suggestion\nevil\n```", "<!-- evil", "](evil)", "~~~", "\x00", "\x1b[2J", "#1 evil"]
SITE = "https://github.example.com"


def fix(text="", origin=None, **more):
    values = {"turned_green": (text,), "tests_run": 3, "whole_suite": True} | more
    return Fix((), "", origin or Origin("search", text), 0.9, **values)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_untrusted_text_stays_inside_code(text):
    tests = (text,)
    report = Report("fixed", tests, tests, tests, (text + "x",), tests, (Suspect(text, 1, text, tests),), notes=tests)
    report = replace(report, left_red=tests, diagnosis=Explanation("test", text, text, (Cause(text, 1),)))
    body = paragraphs(
        wording.describe(fix(text, checks=tests, tests_run=0), report, SITE),
        wording.describe(fix(text), report, SITE),
        wording.describe(fix(text, Origin("search", text, "abc", text, f"{SITE}/{text}")), report, SITE).replace(
            SITE, ""
        ),
        wording.findings(report),
        wording.crashed(text),
        wording.as_diff([Change("a.py", b"", text.encode(errors="surrogateescape"))]),
        "The end.",
    )
    blocks = MarkdownIt().parse(body.encode().decode())
    outside = [
        token for block in blocks for token in block.children or [block] if token.type not in ("code_inline", "fence")
    ]
    assert not [
        token for token in outside if "evil" in token.content or token.type in ("image", "html_inline", "html_block")
    ]
    assert [block.info for block in blocks if block.type == "fence"] == ["text", "diff"]
    assert blocks[-2].content == "The end."
    assert command_in(body) is None


def test_a_past_patch_is_linked_only_on_our_own_github():
    def described(url):
        return wording.describe(fix(origin=Origin("search", "", "abc", "Fix it", url)), Report("fixed"), SITE)

    assert f"({SITE}/a/b/pull/1)" in described(f"{SITE}/a/b/pull/1")
    assert "elsewhere" not in described("https://elsewhere.example/a/b/pull/1")


def test_a_change_that_turned_nothing_green_claims_only_that_tests_still_pass():
    text = wording.describe(fix(turned_green=(), whole_suite=False), Report("suggested", ("pytest",)), SITE)
    assert "still pass" in text
    assert "red to green" not in text
    assert "did not run" in text


@pytest.mark.parametrize("turned_green", [(), ("ruff check .",)])
def test_where_no_test_ran_nothing_says_that_tests_passed(turned_green):
    report = Report("fixed", ("pytest",), left_red=("mypy",))
    text = wording.describe(fix(turned_green=turned_green, tests_run=0, checks=("ruff check .",)), report, SITE)
    assert "Checked with `ruff check .`. No test ran." in text and "These stay red:\n- `mypy`" in text
    assert "test" not in text.replace("No test ran", "").lower()


def test_checks_and_tests_are_counted_apart():
    both = fix(turned_green=("t.py::a", "t.py::b", "ruff check ."), checks=("ruff check .", "pytest"))
    text = wording.describe(both, Report("fixed"), SITE)
    assert "turns 1 check and 2 tests from red" in text and "Tested with `ruff check .`, `pytest`: 3 tests ran" in text


def test_the_diagnosis_comes_first_with_or_without_a_fix():
    report = Report(
        "no_fix", failing=("t",), diagnosis=Explanation("test", "It is stale.", "Update it.", (Cause("a.py", 3),))
    )
    told = "**Cause** (in a test): `It is stale.`\n\n**Where**: `a.py:3`\n\n**Next**: `Update it.`"
    assert wording.without_fix(report, ())[1].startswith(told)
    assert told in wording.with_fix([Change("a.py", b"a\n", b"b\n")], "", report)


def test_a_check_with_many_long_runs_fits_and_keeps_the_newest():
    place = {"repository": 1, "number": 1, "head": "", "cause": "", "tests": [], "started": 0}
    runs = [Run(folder=f"p{number}", summary="é" * 9000, **place) for number in range(9)]
    text = wording.sections(runs)
    assert len(text.encode()) < 65535
    assert "`p8`" in text
