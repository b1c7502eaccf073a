import pytest
from transformers import ByT5Tokenizer

from worker.models.generator.prompt import Prompt
from worker.models.generator.spelling import Spelling

BYTES = ByT5Tokenizer(extra_ids=0)
GAP = Prompt("block", "def mean(values):", "    ", "    return sum(values) / len(values)")


def tokens(text):
    return tuple(BYTES.encode(text, add_special_tokens=False))


@pytest.mark.parametrize(
    ("written", "code", "goes_on"),
    [
        (" total = 0\n", "total = 0", False),
        (" if not values:\n", "", True),
        (" if not values:\n        return 0\n", "if not values:\n    return 0", True),
        (" if not values:\n        return 0\n    total = 0\n", "", False),
        (" if a:\n        b\n        c\n        d\n", "if a:\n    b\n    c\n    d", False),
        (" if (empty) {\n        return 0;\n", "", True),
        (" if (empty) {\n        return 0;\n    }\n", "if (empty) {\n    return 0;\n}", False),
        (" return sum(values) / len(values)\n", "", False),
        (' """Averages."""\n', "", False),
        ("\n", "", False),
    ],
)
def test_a_block_is_one_new_statement_of_at_most_four_lines(written, code, goes_on):
    assert Spelling(BYTES).read(GAP, tokens(written)) == (code, goes_on)


@pytest.mark.parametrize(
    ("written", "piece", "extends"), [("x", "#", False), ("'x", "#", True), ("", " ", False), ("x", " ", True)]
)
def test_comments_and_leading_spaces_are_not_written(written, piece, extends):
    assert Spelling(BYTES).extends(tokens(written), *tokens(piece)) == extends
