import pytest

from index.parsing.source import Source
from worker.contract.site import Site
from worker.propose.edits.request import follow_request

JAVA = """class Shop {
    public int total(List<Item> items) throws IOException {
        int n = items.size();
        log.debug("counting");
        return price.getValue(n, false);
    }
}
"""


def offered(message, line):
    source = Source("Shop.java", JAVA.encode())
    edits = dict(follow_request(Site(source, line, 1, (), True), message))
    return [source.apply([edit]).decode() for edit, estimate in edits.items() if estimate >= 0.5]


@pytest.mark.parametrize(
    ("message", "line", "old", "new"),
    [
        ("private?", 2, "public", "private"),
        ("This can be static.", 2, "public int", "public static int"),
        ("The throws is not needed", 2, " throws IOException", ""),
        ("s/getValue/amount/", 5, "getValue", "amount"),
        ("Use `amount()` instead of `getValue()`", 5, "getValue", "amount"),
        ("Shouldn't we pass true?", 5, "false", "true"),
        ("Please remove this line", 4, '        log.debug("counting");\n', ""),
        ("info level", 4, "debug", "info"),
        ("```java\r\nreturn price.getValue(n);\r\n```", 5, "n, false", "n"),
    ],
)
def test_a_plain_request_is_followed(message, line, old, new):
    assert offered(message, line) == [JAVA.replace(old, new)]


def test_a_new_name_reaches_every_use():
    assert offered("rename to count", 3) == [JAVA.replace("int n ", "int count ").replace("(n,", "(count,")]


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("What if getValues is called twice?", 5),
        ("This cannot be called at the same time as reset", 2),
        ("Not needed", 3),
        ("The null check is not needed", 5),
    ],
)
def test_a_remark_that_spells_out_no_safe_edit_gets_none(message, line):
    assert offered(message, line) == []
