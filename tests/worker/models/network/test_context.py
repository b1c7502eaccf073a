from hypothesis import given, settings
from hypothesis import strategies as st

from worker.models.network.context import COLUMNS, ROWS, UNKNOWN, Context, Vocabulary, fits, lex, surroundings
from worker.models.network.transformer import stack

VOCABULARY = Vocabulary.common([["def return ( ) : ="]], 30)


def context_of(before, line="", after="", window=256):
    above, below = surroundings(before, after)
    return Context(VOCABULARY, window, above, lex(line), below)


def test_renaming_leaves_the_symbols_alone():
    one = context_of("def area(width):", "return width * 2")
    other = context_of("def größe(breite):", "return breite * 7")
    assert one.source == other.source
    assert other.decode(other.line) == ("return", "breite", "*", "7")


def test_only_words_of_the_context_or_the_vocabulary_can_be_written():
    context = context_of("total = 1")
    assert [symbol == UNKNOWN for symbol in context.writable(context.encode(["return", "total", "other"]))] == [0, 0, 1]


def test_names_from_lines_that_do_not_fit_can_still_be_written():
    context = context_of("distant = 1\n" + "a = a(a(a(a)))\n" * 30, window=64)
    assert context.encode(["distant"])[0] in context.source


def test_line_endings_tabs_marks_comments_and_docstrings_make_no_difference():
    clean = context_of("def f(a):\n    b = a\n", "return b", "def g():\n    pass\n")
    messy = context_of(
        '\ufeffdef f(a):\r\n\t"""Does\r\n\tthings."""\r\n\r\n\t# why\r\n\tb = a\r\n', "return b", "def g():\r\n\tpass"
    )
    assert (messy.source, messy.rows, messy.slots) == (clean.source, clean.rows, clean.slots)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(max_size=200), max_size=70), st.text(max_size=60).filter(fits))
def test_any_text_makes_a_context_within_the_networks_tables(lines, line):
    context = context_of("\n".join(lines), line, "\n".join(lines))
    batch = stack([context])
    assert batch["source"].shape == (1, 256)
    assert 0 <= batch["rows"].min() <= batch["rows"].max() < ROWS
    assert batch["columns"].max() < COLUMNS
    assert context.decode(context.source[context.line_start + 1 :][: len(context.line)]) == lex(line)


def test_a_hints_names_can_be_written_however_much_prose_surrounds_them():
    hint = "Please could somebody here make this thing use `spare` and not max_count, since otherwise nothing works"
    context = Context(VOCABULARY, 64, [], lex("x = y"), [], hint=hint)
    assert UNKNOWN not in context.writable(context.encode(["spare", "max_count"]))
    assert UNKNOWN in context.writable(context.encode(["absent"]))
