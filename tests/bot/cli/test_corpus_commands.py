import json

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from index.errors import SargamError
from tests.index.histories import edited


def sargam(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.fixture
def clone(tmp_path):
    return tmp_path / "clone"


@pytest.fixture
def ingested(clone):
    pairs = ("while low < high:", "while low <= high:"), ("x = f(a,b)", "x = f(a, b)")
    return sargam("ingest", edited(clone, *pairs, message="Fix the [bold]bisection\x1b[2J"))


def test_ingest_says_what_it_added_and_skipped(ingested, clone):
    assert ingested.stdout == "Read 2 commits: 1 new patch.\nSkipped: formatting or comment (1).\n"
    assert sargam("ingest", clone).stdout == "Nothing new.\n"


def test_search_shows_a_coloured_diff_and_keeps_text_as_text(ingested):
    shown = sargam("search", "bisection", env={"FORCE_COLOR": "1", "NO_COLOR": None, "TERM": "xterm"}).stdout
    assert "\x1b[31m-while low < high:" in shown
    assert "\x1b[32m+while low <= high:" in shown
    assert "[bold]bisection?[2J" in shown


def test_search_by_code_as_json_and_without_a_match(ingested, clone):
    [hit] = json.loads(
        sargam("search", "while lo < hi:", "--json", "--repository", clone, "--language", "Python").stdout
    )
    assert hit["after"] == "while low <= high:"
    nothing = sargam("search", "zebra")
    assert (nothing.exit_code, nothing.stdout) == (1, "No patch matches.\n")


def test_a_clone_that_has_gone_can_still_be_forgotten(ingested, clone, tmp_path):
    assert [size["patches"] for size in json.loads(sargam("corpus", "--json").stdout)] == [1]
    assert "formatting or comment (1)" in sargam("corpus").stdout
    clone.rename(tmp_path / "elsewhere")
    assert "Forgot 1 patch" in sargam("forget", clone).stdout
    assert "empty" in sargam("corpus").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ingest", "./no/such/folder"], "no folder"),
        (["ingest", "{folder}"], "git repository"),
        (["search", "anything"], "corpus is empty"),
        (["search", " "], "nothing to search"),
        (["search", "x", "--language", "cobol"], "choose from python"),
        (["forget", "acme/none"], "holds nothing"),
    ],
)
def test_bad_input_is_named(arguments, cause, tmp_path):
    with pytest.raises(SargamError, match=cause):
        sargam(*(argument.format(folder=tmp_path) for argument in arguments))
