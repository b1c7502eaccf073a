import os
import pty
import subprocess
import sys
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from examples.loopback.bot import SARGAM
from index.errors import SargamError


def test_help_loads_nothing_but_the_command_line():
    code = "import sys, bot.cli.app as cli; cli.app(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    assert not {"torch", "numpy", "sqlalchemy", "pydantic", "rich", "requests", "tree_sitter"} & set(loaded)


def test_the_version_is_printed():
    assert CliRunner().invoke(app, ["--version"]).output == f"sargam {version('sargam')}\n"


def test_a_shell_is_given_completions():
    typed = {"_SARGAM_COMPLETE": "complete_bash", "COMP_WORDS": "sargam control --mode sh", "COMP_CWORD": "3"}
    assert subprocess.check_output([SARGAM], env=os.environ | typed, text=True).split() == ["shadow"]


@pytest.mark.parametrize(("system", "way"), [("darwin", "Docker"), ("win32", "WSL")])
def test_other_systems_are_told_at_once_what_works(monkeypatch, system, way):
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(SargamError, match=f"needs Linux.*{way}"):
        CliRunner().invoke(app, ["fix"], catch_exceptions=False)


def test_colour_is_only_for_a_terminal_that_wants_it():
    code = "from bot.cli.report import *; print_report(Report('no_fix'), False)"
    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {"TERM": "xterm"}

    def on_terminal(variables):
        ours, theirs = pty.openpty()
        with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
            subprocess.run([sys.executable, "-c", code], stdout=terminal, env=variables, check=True)
            return screen.read(1 << 16)

    assert b"31m" in on_terminal(plain)
    assert b"31m" not in on_terminal(plain | {"NO_COLOR": "1"})
    assert b"\x1b" not in subprocess.check_output([sys.executable, "-c", code], env=plain)
