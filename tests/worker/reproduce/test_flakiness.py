import pytest

from tests.projects import request
from tests.repositories import commit
from worker.repair import repair


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        pytest.param("return list(set(words))", "['a', 'b', 'c', 'd', 'e', 'f', 'g']", id="a set's order"),
        pytest.param("return '-'.join({word for word in words})", "'a-b-c-d-e-f-g'", id="a comprehension's"),
        pytest.param("return [word for word in KNOWN if word in words]", "list('abcdefg')", id="a constant's"),
    ],
)
def test_a_test_that_depends_on_the_order_of_a_set_is_flaky(tmp_path, code, expected):
    # With seven elements, the first run is lucky once in 5,040.
    source = f"KNOWN = frozenset('abcdefg')\n\n\ndef tags(words):\n    {code}\n"
    test = f"from tags import tags\ndef test_tags(): assert tags(list('abcdefg')) == {expected}\n"
    commit(tmp_path, {"tags.py": source, "test_tags.py": test})
    report = repair(tmp_path, request(budget=120))
    assert (report.outcome, report.flaky, report.fixes) == ("flaky", ("test_tags.py::test_tags",), ())


def test_a_bug_in_code_that_uses_a_set_is_still_mended(tmp_path):
    source = "def repeats(words):\n    return len(set(words)) > len(words)\n"
    test = (
        "from tags import repeats\ndef test_one(): assert repeats('aab')\ndef test_none(): assert not repeats('ab')\n"
    )
    commit(tmp_path, {"tags.py": source, "test_tags.py": test})
    assert repair(tmp_path, request()).outcome != "flaky"


SETTINGS = """DEFAULTS = {"size": 1}


def configured(**changes):
    options = DEFAULTS
    options.update(changes)
    return options
"""
SPOILER = "def test_changed(): assert configured(size=2) == {'size': 2}\n"
VICTIM = "def test_plain(): assert configured() == {'size': 1}\n"
IMPORT = "from settings import configured\n"
OTHERS = "".join(f"def test_other_{number}(): pass\n" for number in range(9))


@pytest.mark.parametrize(
    "tests",
    [
        pytest.param({"test_a.py": IMPORT + SPOILER + VICTIM}, id="the test before"),
        pytest.param({"test_a.py": IMPORT + SPOILER + OTHERS + VICTIM}, id="one long before"),
        pytest.param({"test_a.py": IMPORT + SPOILER, "test_b.py": IMPORT + VICTIM}, id="one in another file"),
    ],
)
def test_a_test_that_an_earlier_one_spoils_every_time_is_not_flaky(tmp_path, tests):
    commit(tmp_path, {"settings.py": SETTINGS, **tests})
    report = repair(tmp_path, request())
    assert report.flaky == ()
    assert "fails every time after test_a.py::test_changed" in report.diagnosis.summary
    for fix in report.fixes:
        mended = {}
        exec(fix.changes[0].after, mended)
        assert (mended["configured"](size=3, depth=1), mended["DEFAULTS"]) == ({"size": 3, "depth": 1}, {"size": 1})
