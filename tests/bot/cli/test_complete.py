import json

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from index.errors import SargamError

CODE = """\
class Größe:
    def __init__(self, breite, höhe):
        self.breite = breite

    def area(self):
        return self.breite * self.höhe
"""


def complete(*words):
    return CliRunner().invoke(app, ["complete", *words], catch_exceptions=False).stdout


def test_offers_the_same_lines_however_the_file_was_saved(tmp_path):
    (tmp_path / "clean.py").write_text(CODE)
    (tmp_path / "saved.py").write_text(CODE.replace("    ", "\t"), encoding="utf-8-sig", newline="\r\n")
    offers = json.loads(complete(f"{tmp_path}/clean.py:4", "--json"))
    assert len({offer["line"] for offer in offers}) == 3
    assert json.loads(complete(f"{tmp_path}/saved.py:4", "--json")) == offers
    assert complete(f"{tmp_path}/clean.py:4", "--count", "1").count("%  ") == 1


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("size.py", "write FILE:LINE"),
        ("size.py:0", "from 1 to 7"),
        ("size.py:8", "from 1 to 7"),
        ("absent.py:1", "cannot read absent.py"),
        ("Size.java:1", "not a Python file"),
    ],
)
def test_a_bad_place_is_explained(tmp_path, monkeypatch, place, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "size.py").write_text(CODE)
    with pytest.raises(SargamError, match=message):
        complete(place)
