import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.models.network.context import lex
from worker.models.training.corruption import corrupt

WORDS = "( ) [ ] { } , . : = + - * if and or not is None in for return get getattr self name 'text' 1 ' \" é"


@pytest.mark.parametrize(
    ("line", "bug"),
    [
        ("if a <= b:", "if a < b:"),
        ("if a is not None:", "if a:"),
        ("if a and f(b or c):", "if a:"),
        ("return sorted(items)", "return items"),
        ("x = f(a, g(b, c))", "x = f(g(b, c), a)"),
        ("x = names.get(key, 0)", "x = names[key]"),
        ("end = len(a) - 1", "end = len(a)"),
        ("return text.strip()", "return text"),
        ("return width", "return height"),
    ],
)
def test_plants_the_mistakes_that_people_make(line, bug):
    rng = random.Random(0)
    assert lex(bug) in {corrupt(lex(line), ("height",), rng) for _ in range(400)}


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=12), st.integers())
def test_any_tokens_give_a_line_of_whole_tokens(words, seed):
    bug = corrupt(tuple(words), (), random.Random(seed))
    assert bug
    assert all(lex(word) == (word,) for word in bug)
