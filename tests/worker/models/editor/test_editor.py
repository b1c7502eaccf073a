"""The shipped editor, through its public interface."""

import pytest

from worker.models.editor import Draft, Editor

BEFORE = "class Crate:\n    def __init__(self, breite, höhe):\n        self.breite = breite\n"
LINE = "        self.höhe  =  breite  # in metres"
FIX = "self.höhe  =  höhe  # in metres"


@pytest.fixture(scope="module")
def editor():
    return Editor.load()


def test_offers_distinct_ranked_edits_that_keep_the_spacing_and_the_comment(editor):
    (offers,) = editor.refine([Draft(BEFORE, LINE, "", LINE)])
    lines, probabilities = zip(*offers, strict=True)
    assert "  =  " in lines[0]
    assert all(line.endswith("  # in metres") for line in lines)
    assert len(set(lines)) == len(lines)
    assert LINE.strip() not in lines
    assert list(probabilities) == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1


def test_a_batch_answers_each_draft_as_if_alone(editor):
    drafts = [Draft(BEFORE, LINE, "", LINE), Draft("", "x = y", "", "x = y"), Draft(BEFORE, LINE, "", FIX)]
    for together, draft in zip(editor.refine(drafts, 3), drafts, strict=True):
        assert dict(together) == pytest.approx(dict(editor.refine([draft], 3)[0]), rel=1e-3)


def test_a_line_that_cannot_be_read_gets_nothing_and_the_rest_go_on(editor):
    lines = ["", "# only a comment", "f(" + "a, " * 100 + ")", "x = \x00 ☃ \udcff", LINE]
    answers = editor.refine([Draft(BEFORE, line, "", line) for line in lines])
    assert [bool(offers) for offers in answers] == [False, False, False, True, True]


def test_a_name_that_only_the_hint_holds_is_written(editor):
    line = "return load_rows(path)"
    drafts = [Draft("def rows(path):\n", line, "", line, hint) for hint in ("", "Use read_table instead of load_rows")]
    plain, hinted = (dict(offers) for offers in editor.refine(drafts))
    assert "return read_table(path)" in hinted.keys() - plain.keys()
